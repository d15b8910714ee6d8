#include "ops/record.h"
#include "cli/guard.h"
#include "cli/options.h"
#include "report/recording.h"
#include "report/report.h"

#include <stdlib.h>

enum {
	MAX_FREQUENCY = 10000,
	DEFAULT_BURST = 1024
};

static double duration(const struct cli_args *args)
{
	const char *text = cli_value(args, FLAG_DURATION);
	if (!text)
		return 0;
	char *end;
	double seconds = strtod(text, &end);
	if (!(seconds > 0) || (*end && strcmp(end, "s") != 0))
		cli_usage_error(args, "--duration takes a number of seconds above 0, not '%s'",
				text);
	return seconds;
}

static bool wants_plain_samples(const struct cli_args *args)
{
	bool joins = cli_value(args, FLAG_PID),
	     plain = cli_choice(args, FLAG_MODE, (const char *[]){"bursts", "samples", NULL},
				joins);
	if (plain && cli_value(args, FLAG_BURST))
		cli_usage_error(args, "--burst goes with --mode bursts");
	return plain;
}

static struct rk_record_options read_options(struct cli_args *args)
{
	if (!args->operands.len == !cli_value(args, FLAG_PID))
		cli_usage_error(args, "give either -- PROGRAM [ARGUMENT]... or -p PID");
	bool plain = wants_plain_samples(args);
	const char **argv = rk_arena_array(&args->arena, const char *, args->operands.len + 1);
	for (uint32_t i = 0; i < args->operands.len; i++)
		argv[i] = args->operands.data[i];
	return (struct rk_record_options){
		.argv = args->operands.len ? argv : NULL,
		.pid = (pid_t)cli_count(args, FLAG_PID, 1, INT32_MAX, 0),
		.plain = plain,
		.frequency = cli_count(args, FLAG_FREQUENCY, 1, MAX_FREQUENCY, 0),
		.burst = cli_count(args, FLAG_BURST, 1, RK_MAX_BURST, DEFAULT_BURST),
		.duration = duration(args),
		.debug = cli_build(args).debug,
	};
}

static struct rk_error *report(struct cli_args *args, const struct rk_recording *recording)
{
	if (recording->tally.samples)
		rk_report_recording(stderr, recording);
	rk_warn_of_gaps(&args->pool, recording);
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_recording_json(recording));
	return cli_commit(args);
}

static void claim(void *args, const char *path)
{
	cli_guard_derived(args, path);
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_record_options options = read_options(args);
	RK_TRY(cli_open_output(args, FLAG_JSON));
	RK_TRY(cli_open_output(args, FLAG_SYMBOL_ORDER));
	struct rk_record_outputs outputs = {cli_required(args, FLAG_OUTPUT),
					    args->values[FLAG_MODULE],
					    cli_build(args),
					    cli_writing(args),
					    .claim = claim,
					    .context = args};
	outputs.to.format = outputs.to.format ?: &rk_fdata;
	RK_TRY(rk_record_plan(&outputs, &options));
	RK_CLEANUP(rk_recording_close) struct rk_recording recording;
	RK_TRY(rk_record(&args->pool, &options, &recording));
	struct rk_error *failures[2];
	if ((failures[0] = rk_record_write(&outputs, &recording)))
		rk_output_close(&args->outputs[FLAG_SYMBOL_ORDER]);
	failures[1] = report(args, &recording);
	// After --duration the program may run for long yet, so this cannot wait for `main`.
	struct rk_error *err = rk_error_first(failures, RK_LENGTH(failures));
	if (err) {
		cli_print_error(err);
		args->status = CLI_ERROR;
	}
	rk_error_free(err);
	rk_target_close(&recording.target);
	if (recording.target.status)
		args->status = (enum cli_status)recording.target.status;
	return NULL;
}

const struct cli_command cli_record = {
	.name = "record",
	.summary = "profile an unmodified program, with no branch-record hardware",
	.synopsis = "-o OUT -- PROGRAM [ARGUMENT]... | -o OUT -p PID",
	.description =
		"Runs the program, interrupts it at random, and works out the branches that it is\n"
		"about to take. That needs no root and no rebuild. --mode samples takes only the\n"
		"program counter, and is the default with -p, where --mode bursts needs ptrace.\n"
		"Without --frequency, a second of CPU time gives 1999 samples, or 35 bursts; "
		"after\n"
		"the first 100 bursts, one in two is taken, or one in three of a large program.\n"
		"--format raw keeps every module by build id, and needs no symbols. Otherwise\n"
		"the profile is that of the program or library that did the work. With several\n"
		"--module flags, OUT is a folder. For a binary that BOLT made with --enable-bat,\n"
		"the profile is one of BOLT's input, which --binary names. The exit status is the\n"
		"program's, or 1 if it succeeded and there is no profile.",
	.example = "rekindle record -o app.fdata -- ./app --its-option",
	.flags = (const enum cli_flag[]){FLAG_OUTPUT, FLAG_MODE, FLAG_PID, FLAG_FREQUENCY,
					 FLAG_BURST, FLAG_DURATION, CLI_FORMAT_FLAGS,
					 CLI_BUILD_FLAGS, FLAG_MIN_FIT, FLAG_JSON, FLAG_JOBS,
					 FLAG_END},
	.max_operands = UINT32_MAX,
	.run = run,
};
