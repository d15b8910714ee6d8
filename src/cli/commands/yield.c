#include "report/yield.h"
#include "cli/options.h"
#include "report/report.h"

#include <stdlib.h>

enum {
	DEFAULT_TOPN = 20,
	DEFAULT_ROUNDS = 7,
	DEFAULT_MIN_MISS = 10,
};

// 0 if the flag was not given.
static double nanoseconds(const struct cli_args *args, enum cli_flag flag, double least)
{
	const char *text = cli_value(args, flag);
	if (!text)
		return 0;
	char *unit;
	double ns = strtod(text, &unit);
	ns *= !strcmp(unit, "ns") ? 1 : !strcmp(unit, "us") ? 1e3 : !strcmp(unit, "ms") ? 1e6 : 0;
	if (!(ns >= least && ns <= 1e7))
		cli_usage_error(args,
				"--%s takes a time from %gns to 10ms with its unit, such as 200ns "
				"or 1.5us, not '%s'",
				cli_flag_name(flag), least, text);
	return ns;
}

static struct rk_yield_options read_options(const struct cli_args *args, double min_fit_percent)
{
	static const char *const policies[] = {[RK_POLICY_MODEL] = "model",
					       [RK_POLICY_THRESHOLD] = "threshold",
					       [RK_POLICY_ALL] = "all",
					       NULL};
	struct rk_yield_options options = {
		.profiles = args->values[FLAG_PROFILE].data,
		.num_profiles = args->values[FLAG_PROFILE].len,
		.min_fit_percent = min_fit_percent,
		.policy = cli_choice(args, FLAG_POLICY, policies,
				     cli_value(args, FLAG_MIN_MISS) ? RK_POLICY_THRESHOLD
								    : RK_POLICY_MODEL),
		.least_likelihood = cli_percent(args, FLAG_MIN_MISS, DEFAULT_MIN_MISS) / 100,
		.machine.miss_ns = nanoseconds(args, FLAG_MISS_TIME, 1),
		.machine.switch_ns = nanoseconds(args, FLAG_SWITCH_TIME, 0.1),
		.interval_ns = (uint32_t)nanoseconds(args, FLAG_SCAVENGER_INTERVAL, 10),
		.yield_function = cli_value(args, FLAG_YIELD_FUNCTION),
		.skipped = args->values[FLAG_SKIP].data,
		.num_skipped = args->values[FLAG_SKIP].len,
		.vouched = args->values[FLAG_VOUCH].data,
		.num_vouched = args->values[FLAG_VOUCH].len,
		.command = cli_value(args, FLAG_VERIFY) ? args->operands.data + 1 : NULL,
		.command_length = args->operands.len - 1,
		.rounds = cli_count(args, FLAG_ROUNDS, 3, 1000, DEFAULT_ROUNDS),
	};
	if (options.policy != RK_POLICY_ALL)
		cli_required(args, FLAG_PROFILE);
	if (options.policy != RK_POLICY_THRESHOLD && cli_value(args, FLAG_MIN_MISS))
		cli_usage_error(args, "--min-miss goes with --policy threshold");
	if (options.command && !options.command_length)
		cli_usage_error(args, "--verify needs a command after --");
	if (!options.command && options.command_length)
		cli_usage_error(args, "unexpected argument '%s'; a command goes with --verify",
				args->operands.data[1]);
	if (!options.command && cli_value(args, FLAG_ROUNDS))
		cli_usage_error(args, "--rounds goes with --verify");
	if (options.interval_ns && options.yield_function)
		cli_usage_error(args, "scavengers need the coroutine library, so "
				      "--scavenger-interval does not go with --yield-function");
	return options;
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_build build = cli_build(args);
	build.path = args->operands.data[0];
	struct rk_yield_options options = read_options(args, build.min_fit_percent);
	uint32_t topn = cli_count(args, FLAG_TOPN, 0, UINT32_MAX, DEFAULT_TOPN);
	cli_required(args, FLAG_OUTPUT);
	RK_TRY(cli_open_outputs(args));
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_build_open(&args->pool, &build, RK_WITH_DEBUG, &binary));
	RK_TRY(rk_elf_require_x86_64(
		&binary.elf, "yield works",
		"'rekindle record --mode samples' and 'rekindle show' find the "
		"loads that wait, for prefetches by hand"));
	struct rk_yield_result result;
	RK_TRY(rk_yield(&args->arena, &binary, &options, &args->outputs[FLAG_OUTPUT], &result));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_yield_json(&result));
	RK_TRY(cli_commit(args));
	rk_report_yield(cli_stdout_is_taken(args) ? stderr : stdout, &result, topn);
	return NULL;
}

const struct cli_command cli_yield = {
	.name = "yield",
	.summary = "hide cache misses by prefetching and switching to another task",
	.synopsis = "BIN --profile FILE -o OUT [--verify -- COMMAND...]",
	.description =
		"Finds the loads that wait for memory in a profile of samples, and writes a\n"
		"program that prefetches and lets another task run there. Tasks come from\n"
		"<rekindle/co.h>, or from the program's own scheduler. They interleave only\n"
		"where they are known to share no state, or where --vouch says so. A second\n"
		"--profile, of branches, gives the time per load.",
	.example = "rekindle record --mode samples -o stalls.fdata -- ./app\n"
		   "  rekindle yield ./app --profile stalls.fdata -o app.fast --verify -- ./app",
	.flags = (const enum cli_flag[]){FLAG_PROFILE, FLAG_OUTPUT, FLAG_SCAVENGER_INTERVAL,
					 FLAG_YIELD_FUNCTION, FLAG_POLICY, FLAG_MIN_MISS,
					 FLAG_MISS_TIME, FLAG_SWITCH_TIME, FLAG_SKIP, FLAG_VOUCH,
					 FLAG_VERIFY, FLAG_ROUNDS, FLAG_TOPN, FLAG_JSON,
					 FLAG_MIN_FIT, FLAG_DEBUG, FLAG_DEBUG_DIR, FLAG_JOBS,
					 FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
