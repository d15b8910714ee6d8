#include "cli/formats.h"
#include "cli/inputs.h"
#include "cli/layouts.h"
#include "cli/reports.h"
#include "cli/samples.h"
#include "report/report.h"

static struct rk_error *run(struct cli_args *args)
{
	struct rk_carry_inputs inputs = cli_carry_inputs_before_build(args);
	cli_required(args, FLAG_OUTPUT);
	RK_CLEANUP(cli_first_close) struct cli_first first = {0};
	RK_TRY(cli_open_first(args, &inputs, &first));
	if (first.file.format == RK_FORMAT_COMPILER ||
	    (inputs.old_binary && !inputs.new_binary && cli_wants_samples(args)))
		return cli_carry_samples(args, &first.file);
	cli_required(args, FLAG_NEW);
	if (inputs.bind && rk_layout_detect(first.file.bytes) != RK_NOT_A_LAYOUT) {
		inputs.bind = NULL;
		return cli_carry_layout(args, &inputs, &first.file);
	}
	const struct cli_format *format = cli_format(args, "fdata");
	RK_CLEANUP(rk_carry_close) struct rk_carry carry = {0};
	RK_TRY(cli_run_carry(args, &inputs, &carry));
	struct rk_summary summary;
	RK_TRY(rk_carry_summary(&args->arena, &carry, &summary));
	if (rk_summary_carried_percent(&summary) <= 0)
		return rk_error_new("nothing in %s matches code of %s; is that the same program?",
				    inputs.profiles[0], inputs.new_binary);

	RK_CLEANUP(cli_result_close) struct cli_result result = {0};
	RK_CLEANUP(cli_reports_close) struct cli_reports reports = {0};
	RK_TRY(cli_result_open(args, &result));
	RK_TRY(cli_reports_open(args, &reports));
	RK_TRY(cli_result_write(args, &result, format, &carry.flow));
	summary.seconds = rk_clock() - args->started;
	cli_reports_write(&reports, &inputs, &carry, &summary);
	RK_TRY(cli_commit((struct rk_output *[]){&result.profile, &result.symbol_order,
						 &reports.json, &reports.html},
			  4));
	rk_report_summary(stderr, &summary);
	return NULL;
}

const struct cli_command cli_carry = {
	.name = "carry",
	.summary = "move a stale profile onto a new build",
	.synopsis = "PROFILE... --old BIN [--new BIN] [--old-src DIR --new-src DIR] -o OUT",
	.description =
		"Moves a BOLT profile of the old build onto the new one, through sources, debug\n"
		"information and code. Several profiles are added up. A summary goes to standard\n"
		"error. A Propeller cluster file or a symbol order is carried to its own format.\n"
		"So is a profile for clang or gcc, which needs only the sources and no "
		"--new.\n\n" CLI_FORMAT_HELP,
	.example = "rekindle carry old.fdata --old old/app --new new/app \\\n"
		   "      --old-src old --new-src new -o new.fdata",
	.flags = (const enum cli_flag[]){CLI_CARRY_FLAGS, FLAG_OUTPUT, CLI_FORMAT_FLAGS, FLAG_JSON,
					 FLAG_HTML, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
