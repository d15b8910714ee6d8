#include "cli/options.h"
#include "ops/carry_product.h"
#include "report/report.h"

static struct rk_error *run(struct cli_args *args)
{
	cli_required(args, FLAG_OUTPUT);
	RK_TRY(cli_open_outputs(args));
	struct rk_carry_job job = cli_carry_job(args);
	RK_CLEANUP(rk_carried_close) struct rk_carried carried;
	RK_TRY(rk_carry_modules(&job, NULL, &carried));
	RK_TRY(rk_carried_require_some(&carried));
	RK_TRY(rk_carried_write(&carried));
	carried.summary.seconds = rk_clock() - args->started;
	rk_report_carried(cli_stream(args, FLAG_JSON), cli_stream(args, FLAG_HTML), &carried);
	RK_TRY(cli_commit(args));
	rk_report_summary(stderr, &carried.summary);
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
		"--new.\n"
		"An instrumented profile, .profdata or a folder of .gcda files, takes --old-build\n"
		"and --new-build in place of the binaries. A folder as --new is a product, and -o\n"
		"is then a folder that gets NAME.fdata for each program and library.",
	.example = "rekindle carry old.fdata --old old/app --new new/app \\\n"
		   "      --old-src old --new-src new -o new.fdata",
	.flags = (const enum cli_flag[]){CLI_CARRY_FLAGS, FLAG_OUTPUT, CLI_FORMAT_FLAGS, FLAG_JSON,
					 FLAG_HTML, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
