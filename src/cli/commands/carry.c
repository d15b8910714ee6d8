#include "cli/inputs.h"
#include "cli/reports.h"
#include "profile/fdata.h"
#include "report/report.h"

static struct rk_error *run(struct cli_args *args)
{
	struct rk_carry_inputs inputs = cli_carry_inputs(args);
	cli_required(args, FLAG_OUTPUT);
	RK_CLEANUP(rk_carry_close) struct rk_carry carry = {0};
	RK_TRY(cli_run_carry(args, &inputs, &carry));
	struct rk_records records = rk_flow_records(&args->arena, &carry.flow);
	struct rk_summary summary;
	RK_TRY(rk_carry_summary(&args->arena, &carry, &summary));
	if (!records.list.len || rk_summary_carried_percent(&summary) <= 0)
		return rk_error_new("nothing in %s matches code of %s; is that the same program?",
				    inputs.profiles[0], inputs.new_binary);

	RK_CLEANUP(rk_output_close) struct rk_output profile = {0};
	RK_CLEANUP(cli_reports_close) struct cli_reports reports = {0};
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &profile));
	RK_TRY(cli_reports_open(args, &reports));
	rk_fdata_write(profile.stream, &records);
	summary.seconds = rk_clock() - args->started;
	cli_reports_write(&reports, &inputs, &carry, &summary);
	RK_TRY(cli_commit((struct rk_output *[]){&profile, &reports.json, &reports.html}, 3));
	rk_report_summary(stderr, &summary);
	return NULL;
}

const struct cli_command cli_carry = {
	.name = "carry",
	.summary = "move a stale profile onto a new build",
	.synopsis = "PROFILE... --old BIN --new BIN [--old-src DIR --new-src DIR] -o OUT",
	.description =
		"Moves a BOLT profile of the old build onto the new one, through sources, debug\n"
		"information and code. Several profiles are added up. A summary goes to standard\n"
		"error.",
	.example = "rekindle carry old.fdata --old old/app --new new/app \\\n"
		   "      --old-src old --new-src new -o new.fdata",
	.flags = (const enum cli_flag[]){CLI_CARRY_FLAGS, FLAG_OUTPUT, FLAG_JSON, FLAG_HTML,
					 FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
