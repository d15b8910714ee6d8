#include "cli/formats.h"
#include "cli/inputs.h"
#include "cli/recorded.h"
#include "report/recording.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	BURSTS_A_SECOND = 35,
	SAMPLES_A_SECOND = 1999, // a prime, to stay out of step with the program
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
	const char *mode = cli_value(args, FLAG_MODE);
	if (mode && strcmp(mode, "bursts") != 0 && strcmp(mode, "samples") != 0)
		cli_usage_error(args, "--mode takes bursts or samples, not '%s'", mode);
	bool joins = cli_value(args, FLAG_PID), plain = mode ? strcmp(mode, "samples") == 0 : joins;
	if (joins && !plain)
		cli_usage_error(args, "a running process cannot load the library that takes "
				      "bursts; use --mode samples with --pid");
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
		.frequency = cli_count(args, FLAG_FREQUENCY, 1, MAX_FREQUENCY,
				       plain ? SAMPLES_A_SECOND : BURSTS_A_SECOND),
		.burst = cli_count(args, FLAG_BURST, 1, RK_MAX_BURST, DEFAULT_BURST),
		.duration = duration(args),
		.debug = cli_debug_search(args, FLAG_DEBUG),
	};
}

static void warn_of_gaps(const struct rk_recording *r)
{
	for (uint32_t i = 0; i < r->options.num_subjects; i++) {
		const struct rk_subject *subject = &r->options.subjects[i];
		if (!subject->module)
			continue;
		const struct rk_module *module = &r->tally.modules.data[subject->module - 1];
		if (module->was_read && rk_module_was_replaced(module))
			cli_warn("%s was replaced or removed during the recording; the profile is "
				 "of "
				 "the build that ran first",
				 module->path);
	}
	if (r->was_outlived)
		cli_warn("the command left processes running, and their further work is not in the "
			 "profile. Keep a server in the foreground, or give --duration to follow "
			 "it");
	if (r->confined)
		cli_warn("%u processes have a seccomp filter that forbids calls which sampling "
			 "needs, so some threads may not have been sampled; --mode samples needs "
			 "none",
			 r->confined);
	else if (!r->tally.plain && r->tally.samples && rk_recording_has_gaps(r))
		cli_warn("only a part of the command's CPU time was sampled. Bursts miss static "
			 "programs, and those that are started with a cleared environment or as "
			 "another user; --mode samples follows them");
	if (r->tally.lost)
		cli_warn("%" PRIu64 " samples came too fast to be counted; lower --frequency",
			 r->tally.lost);
	if (r->slow_threads)
		cli_warn("%u threads got no perf event, so they were sampled only as often as the "
			 "kernel ticks; a higher --frequency needs kernel.perf_event_paranoid at 2 "
			 "or less",
			 r->slow_threads);
	if (r->cramped_threads)
		cli_warn("%u threads were not sampled, since their alternate signal stacks are too "
			 "small; use --mode samples",
			 r->cramped_threads);
	if (r->failed_threads)
		cli_warn("%u threads got no timer and were not sampled; raise 'ulimit -i'",
			 r->failed_threads);
}

static struct rk_error *report(const struct cli_args *args, const struct rk_recording *recording)
{
	if (recording->tally.samples)
		rk_report_recording(stderr, recording);
	warn_of_gaps(recording);
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	if (json.stream)
		rk_report_json(json.stream, rk_recording_json(recording));
	return cli_commit((struct rk_output *[]){&json}, 1);
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_record_options options = read_options(args);
	struct cli_recorded outputs;
	RK_TRY(cli_recorded_plan(args, &options, &outputs));
	RK_CLEANUP(rk_recording_close) struct rk_recording recording;
	RK_TRY(rk_record(&args->pool, &options, &recording));
	struct rk_error *failures[2];
	failures[0] = cli_recorded_write(args, &recording, &outputs);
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
		"program counter, which also works on static programs and on running processes.\n"
		"The profile is that of the program or library that did the work. With several\n"
		"--module flags, OUT is a folder. For a binary that BOLT made with --enable-bat, "
		"the\n"
		"profile is one of BOLT's input, which --binary names. The exit status is the\n"
		"program's, or 1 if it succeeded and there is no profile.\n\n" CLI_FORMAT_HELP "\n"
		"  pack            for rekindle carry, with --src",
	.example = "rekindle record -o app.fdata -- ./app --its-option",
	.flags = (const enum cli_flag[]){FLAG_OUTPUT, FLAG_MODE, FLAG_PID, FLAG_FREQUENCY,
					 FLAG_BURST, FLAG_DURATION, FLAG_MODULE, CLI_FORMAT_FLAGS,
					 CLI_BUILD_FLAGS, FLAG_MIN_FIT, FLAG_JSON, FLAG_JOBS,
					 FLAG_END},
	.max_operands = UINT32_MAX,
	.run = run,
};
