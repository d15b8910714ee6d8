#include "cli/options.h"
#include "ops/carry_product.h"
#include "report/report.h"

#include <math.h>

enum {
	DEFAULT_TOPN = 5
};

static struct rk_error *run(struct cli_args *args)
{
	struct rk_carry_job job = cli_carry_job(args);
	double least = cli_percent(args, FLAG_MIN_CARRIED, 0),
	       most = cli_percent(args, FLAG_MAX_GUESSED, 100);
	uint32_t topn = cli_count(args, FLAG_TOPN, 0, UINT32_MAX, DEFAULT_TOPN);
	RK_TRY(cli_open_outputs(args));
	RK_CLEANUP(rk_carried_close) struct rk_carried result;
	RK_TRY(rk_carry_modules(&job, NULL, &result));
	struct rk_summary *summary = &result.summary;
	summary->seconds = rk_clock() - args->started;
	rk_report_carried(cli_stream(args, FLAG_JSON), cli_stream(args, FLAG_HTML), &result);
	RK_TRY(cli_commit(args));
	rk_report_check(cli_stdout_is_taken(args) ? stderr : stdout, summary, topn);
	fflush(stdout);
	double carried = rk_summary_carried_percent(summary),
	       guessed = rk_summary_output_percent(summary, summary->output.guessed);
	if (carried < least) {
		// Rounded down, so that the figure never seems to reach the threshold.
		fprintf(stderr,
			"rekindle: only %.2f%% can be carried, and --min-carried is %g%%; record a "
			"new profile\n",
			floor(100 * carried) / 100, least);
		args->status = CLI_THRESHOLD_MISSED;
	}
	if (guessed > most) {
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
