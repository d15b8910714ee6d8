#include "ops/instrument.h"
#include "cli/options.h"
#include "model/values/layout.h"
#include "report/counted.h"
#include "report/report.h"

#include <regex.h>

enum {
	MAX_SAMPLE = 1000000000, // times the length of a burst
	MAX_BURST = 4096,
	DEFAULT_BURST = 32,
};

static const struct rk_mode *choose_mode(const struct cli_args *args)
{
	static const struct {
		enum cli_flag flag;
		const struct rk_mode *mode;
	} modes[] = {{FLAG_EDGES, &rk_mode_edges},
		     {FLAG_PATHS, &rk_mode_paths},
		     {FLAG_VALUES, &rk_mode_values}};
	const struct rk_mode *mode = NULL;
	uint32_t given = 0;
	for (size_t i = 0; i < RK_LENGTH(modes); i++) {
		if (cli_value(args, modes[i].flag)) {
			mode = modes[i].mode;
			given++;
		}
	}
	if (given != 1)
		cli_usage_error(args, "give one of --edges, --paths and --values");
	return mode;
}

static uint32_t choose_value_options(const struct cli_args *args)
{
	uint32_t options = (cli_value(args, FLAG_POINTER_VALUES) ? RK_VALUES_FULL_POINTERS : 0) |
			   (cli_value(args, FLAG_FLOATS) ? RK_VALUES_FLOATS : 0);
	if (options && !cli_value(args, FLAG_VALUES))
		cli_usage_error(args, "--pointer-values and --floats go with --values");
	return options;
}

static uint32_t choose_burst(const struct cli_args *args, uint32_t sample)
{
	const char *given = cli_value(args, FLAG_BURST);
	if (given && sample == 1)
		cli_usage_error(args, "--burst goes with --sample N");
	uint32_t burst = cli_count(args, FLAG_BURST, 1, MAX_BURST, given ? DEFAULT_BURST : 1);
	if (sample > MAX_SAMPLE / burst)
		cli_usage_error(args, "with bursts of %u, --sample takes %u at most", burst,
				MAX_SAMPLE / burst);
	return burst;
}

static void compile_pattern(const struct cli_args *args, regex_t *pattern)
{
	const char *text = cli_value(args, FLAG_FUNCTION_PATTERN);
	int failure = regcomp(pattern, text ? text : "", REG_EXTENDED | REG_NOSUB);
	if (!failure)
		return;
	char why[100];
	regerror(failure, pattern, why, sizeof(why));
	cli_usage_error(args, "--function takes an extended regular expression, not '%s': %s", text,
			why);
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_instrumenting job = {.mode = choose_mode(args),
				       .sample = cli_count(args, FLAG_SAMPLE, 1, MAX_SAMPLE, 1)};
	job.options = choose_value_options(args);
	job.burst = choose_burst(args, job.sample);
	if (rk_is_standard_output(cli_required(args, FLAG_OUTPUT)))
		cli_usage_error(args, "-o takes a file here, since the result is a program");
	struct rk_build build = cli_build(args);
	build.path = args->operands.data[0];
	RK_CLEANUP(regfree) regex_t pattern;
	compile_pattern(args, &pattern);
	struct rk_instrument_choice choice = {cli_value(args, FLAG_FUNCTION_PATTERN), &pattern,
					      args->values[FLAG_PROFILE]};
	RK_TRY(cli_open_outputs(args));
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_instrument_prepare(&args->pool, &build, &choice, &binary, &job));
	struct rk_instrumented result;
	RK_TRY(rk_instrument(&args->arena, &job, &args->outputs[FLAG_OUTPUT], &result));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_instrumented_json(&job, &result));
	RK_TRY(cli_commit(args));
	if (!cli_stdout_is_taken(args))
		rk_report_instrumented(stdout, &job, &result);
	return NULL;
}

const struct cli_command cli_instrument = {
	.name = "instrument",
	.summary = "make a binary count its edges, paths or parameter values",
	.synopsis = "BIN -o OUT --edges|--paths|--values [--sample N [--burst]] [--function REGEX]",
	.description =
		"Rewrites an executable or shared library; no rebuild is needed. When OUT runs, "
		"it\n"
		"counts into the file that REKINDLE_PROFILE names, where %p stands for the "
		"process\n"
		"id (default: rekindle.%p.rkc). Give that file, with --binary BIN, to show, "
		"convert,\n"
		"merge or pack, or to carry. Functions that cannot safely be moved are listed.",
	.example = "rekindle instrument app -o app.inst --edges\n"
		   "  REKINDLE_PROFILE=run.%p.rkc ./app.inst\n"
		   "  rekindle show run.*.rkc --binary app",
	.flags =
		(const enum cli_flag[]){FLAG_OUTPUT, FLAG_EDGES, FLAG_PATHS, FLAG_VALUES,
					FLAG_POINTER_VALUES, FLAG_FLOATS, FLAG_SAMPLE, FLAG_BURST,
					FLAG_FUNCTION_PATTERN, FLAG_PROFILE, FLAG_MIN_FIT,
					FLAG_DEBUG, FLAG_DEBUG_DIR, FLAG_JSON, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
