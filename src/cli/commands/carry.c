#include "cli/formats.h"
#include "cli/inputs.h"
#include "cli/layouts.h"
#include "cli/reports.h"
#include "infer/load.h"
#include "report/report.h"

// A profile that was opened to see its format. If it is a pipe, it cannot be opened again.
struct opened {
	struct rk_profile_file file;
	double min_fit_percent;
};

static void close_opened(struct opened *opened)
{
	rk_profile_close(&opened->file);
}

static struct rk_error *bind_opened(void *context, struct rk_binary *binary, struct rk_flow *out)
{
	struct opened *opened = context;
	struct rk_error *err =
		rk_flow_from_file(binary, &opened->file, opened->min_fit_percent, out);
	close_opened(opened);
	return err;
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_carry_inputs inputs = cli_carry_inputs(args);
	cli_required(args, FLAG_OUTPUT);
	RK_CLEANUP(close_opened) struct opened opened = {.min_fit_percent = inputs.min_fit_percent};
	if (inputs.old_binary && inputs.num_profiles == 1) {
		RK_TRY(rk_profile_open(inputs.profiles[0], &opened.file));
		if (rk_layout_detect(opened.file.bytes) != RK_NOT_A_LAYOUT)
			return cli_carry_layout(args, &inputs, &opened.file);
		inputs.bind = bind_opened;
		inputs.bind_context = &opened;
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
	RK_TRY(cli_result_write(&result, format, &carry.flow));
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
	.synopsis = "PROFILE... --old BIN --new BIN [--old-src DIR --new-src DIR] -o OUT",
	.description =
		"Moves a BOLT profile of the old build onto the new one, through sources, debug\n"
		"information and code. Several profiles are added up. A summary goes to standard\n"
		"error. A Propeller cluster file or a symbol order is carried to its own "
		"format.\n\n" CLI_FORMAT_HELP,
	.example = "rekindle carry old.fdata --old old/app --new new/app \\\n"
		   "      --old-src old --new-src new -o new.fdata",
	.flags = (const enum cli_flag[]){CLI_CARRY_FLAGS, FLAG_OUTPUT, CLI_FORMAT_FLAGS, FLAG_JSON,
					 FLAG_HTML, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
