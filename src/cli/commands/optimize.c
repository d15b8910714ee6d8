#include "ops/optimize.h"
#include "base/argv.h"
#include "cli/options.h"
#include "cli/rules.h"
#include "report/comparison.h"
#include "report/report.h"
#include "report/show.h"
#include "report/words.h"

#include <stdarg.h>
#include <stdlib.h>

RK_PRINTF(1) static void announce(const char *format, ...)
{
	RK_SCRATCH scratch = {0};
	char *text;
	va_list list;
	va_start(list, format);
	int length = vasprintf(&text, format, list);
	va_end(list);
	fprintf(stderr, "==> %s\n",
		rk_printable(&scratch, rk_str(rk_must(length < 0 ? NULL : text))));
	free(text);
}

static struct rk_error *report_profile(const struct rk_optimize_job *job,
				       struct rk_carried *carried, struct rk_showing *showing)
{
	if (carried)
		rk_report_summary(stderr, &carried->summary);
	if (!job->keep)
		return NULL;
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_output_close) struct rk_output page = {0};
	RK_TRY(rk_output_open(rk_path_join(&scratch, job->keep, "report.html"), &page));
	if (carried)
		rk_report_carried(NULL, page.stream, carried);
	else
		rk_report_show_page(page.stream, showing);
	return rk_output_commit(&page);
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_optimize_job job = {cli_carry_job(args),
				      cli_rules(args),
				      cli_value(args, FLAG_BOLT),
				      .output = cli_required(args, FLAG_OUTPUT),
				      .keep = cli_value(args, FLAG_KEEP),
				      .announce = announce,
				      .report = report_profile};
	rk_each (flags, &args->values[FLAG_BOLT_FLAGS])
		rk_argv_split(&args->arena, &job.bolt_flags, *flags);
	RK_TRY(cli_open_output(args, FLAG_JSON));
	struct rk_optimized result;
	RK_TRY(rk_optimize(&args->arena, &job, &result));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_optimized_json(&result));
	rk_report_optimized(cli_stdout_is_taken(args) ? stderr : stdout, &job, &result);
	cli_report_missed_speedup(args, &job.rules, &result.comparison);
	if (!result.is_written)
		args->status = CLI_THRESHOLD_MISSED;
	return cli_commit(args);
}

const struct cli_command cli_optimize = {
	.name = "optimize",
	.summary = "go from last release's profile, or none, to a checked and faster binary",
	.synopsis = "[PROFILE...] --new BIN [--new-src DIR] -o OUT -- COMMAND...",
	.description =
		"Profiles the command on the new build, carries the old profile with that as a "
		"hint,\n"
		"runs BOLT, and compares the result with the new build on the same command. With "
		"no\n"
		"old profile, the command's is used alone. BIN may be a product's folder, and OUT "
		"is\n"
		"then a folder too. If the result behaves differently, is surely slower or misses\n"
		"--min-speedup, nothing is written and the exit status is 3. Link the build with\n"
		"-Wl,--emit-relocs.",
	.example =
		"rekindle optimize app.rkp --new new/app --new-src new -o app.fast -- new/app ARG",
	.flags = (const enum cli_flag[]){FLAG_OUTPUT, CLI_CARRY_FLAGS, FLAG_BOLT, FLAG_BOLT_FLAGS,
					 FLAG_KEEP, CLI_RULE_FLAGS, FLAG_JSON, FLAG_JOBS, FLAG_END},
	.max_operands = UINT32_MAX,
	.parse = cli_parse_with_command,
	.run = run,
};
