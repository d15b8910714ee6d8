#include "cli/options.h"
#include "ops/carry_product.h"
#include "report/report.h"

static struct rk_error *run(struct cli_args *args)
{
	struct rk_carry_job job = cli_carry_job(args);
	const char *name = cli_required(args, FLAG_FUNCTION);
	RK_CLEANUP(rk_carried_close) struct rk_carried carried;
	RK_TRY(rk_carry_modules(&job, NULL, &carried));
	rk_explanations *explanations;
	RK_TRY(rk_carried_explain_each(&carried, name, &explanations));
	rk_report_explanations(stdout, &carried, explanations);
	return NULL;
}

const struct cli_command cli_explain = {
	.name = "explain",
	.summary = "show why one function got its counts",
	.synopsis =
		"PROFILE... --old BIN [--new BIN] [--old-src DIR --new-src DIR] --function NAME",
	.description =
		"Carries the profile as 'carry' does, and shows one function of either build: its\n"
		"partner and the evidence for it, old and new source side by side, and each "
		"block's\n"
		"estimate, confidence and final count. A pack stands for PROFILE, --old "
		"and\n--old-src.",
	.example = "rekindle explain old.fdata --old old/app --new new/app \\\n"
		   "      --old-src old --new-src new --function Parser::next",
	.flags = (const enum cli_flag[]){CLI_CARRY_FLAGS, FLAG_FUNCTION, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
