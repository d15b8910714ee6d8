#include "cli/inputs.h"
#include "cli/reports.h"
#include "cli/samples.h"
#include "report/report.h"

#include <math.h>

enum {
	DEFAULT_TOPN = 5
};

static struct rk_error *check_blocks(struct cli_args *args, const struct rk_carry_inputs *inputs,
				     uint32_t topn, double *carried, double *guessed)
{
	cli_required(args, FLAG_NEW);
	RK_CLEANUP(rk_carry_close) struct rk_carry carry = {0};
	RK_TRY(cli_run_carry(args, inputs, &carry));
	struct rk_summary summary;
	RK_TRY(rk_carry_summary(&args->arena, &carry, &summary));
	summary.seconds = rk_clock() - args->started;

	RK_CLEANUP(cli_reports_close) struct cli_reports reports = {0};
	RK_TRY(cli_reports_open(args, &reports));
	bool stdout_taken = reports.json.stream == stdout || reports.html.stream == stdout;
	cli_reports_write(&reports, inputs, &carry, &summary);
	RK_TRY(cli_commit((struct rk_output *[]){&reports.json, &reports.html}, 2));
	rk_report_check(stdout_taken ? stderr : stdout, &summary, topn);
	*carried = rk_summary_carried_percent(&summary);
	*guessed = rk_summary_output_percent(&summary, summary.output.guessed);
	return NULL;
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_carry_inputs inputs = cli_carry_inputs_before_build(args);
	double least = cli_percent(args, FLAG_MIN_CARRIED, 0), carried = 0;
	double most = cli_percent(args, FLAG_MAX_GUESSED, 100), guessed = 0;
	uint32_t topn = cli_count(args, FLAG_TOPN, 0, UINT32_MAX, DEFAULT_TOPN);
	RK_CLEANUP(cli_first_close) struct cli_first first = {0};
	RK_TRY(cli_open_first(args, &inputs, &first));
	RK_TRY(first.file.format == RK_FORMAT_COMPILER
		       ? cli_check_samples(args, &first.file, topn, &carried, &guessed)
		       : check_blocks(args, &inputs, topn, &carried, &guessed));
	if (carried < least) {
		fflush(stdout);
		// Rounded down, so that the figure never seems to reach the threshold.
		fprintf(stderr,
			"rekindle: only %.2f%% can be carried, and --min-carried is %g%%; record a "
			"new profile\n",
			floor(100 * carried) / 100, least);
		args->status = CLI_THRESHOLD_MISSED;
	}
	if (guessed > most) {
		fflush(stdout);
		fprintf(stderr,
			"rekindle: %.2f%% of the output is guessed, and --max-guessed is %g%%; "
			"give a profile of the new build's tests as --hint, or record a new "
			"profile\n",
			ceil(100 * guessed) / 100, most);
		args->status = CLI_THRESHOLD_MISSED;
	}
	return NULL;
}

const struct cli_command cli_check = {
	.name = "check",
	.summary = "tell how stale a profile is, and how much can be carried",
	.synopsis = "PROFILE... --old BIN [--new BIN] [--old-src DIR --new-src DIR]",
	.description =
		"Takes the inputs of 'carry' and writes no profile. Reports the share of the\n"
		"profile's weight that BOLT would accept as it is, the share that can be carried\n"
		"and the share that is lost, with the costliest functions, and how much of the\n"
		"output would be guessed. Only a profile for clang or gcc can do without --new.",
	.example = "rekindle check old.fdata --old old/app --new new/app \\\n"
		   "      --old-src old --new-src new --min-carried 90 --html report.html",
	.flags = (const enum cli_flag[]){CLI_CARRY_FLAGS, FLAG_MIN_CARRIED, FLAG_MAX_GUESSED,
					 FLAG_TOPN, FLAG_JSON, FLAG_HTML, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
