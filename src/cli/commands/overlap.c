#include "ops/overlap.h"
#include "cli/options.h"
#include "report/report.h"
#include "report/values/views.h"

static struct rk_error *run(struct cli_args *args)
{
	struct rk_overlap_job job = {{args->operands.data[0], args->operands.data[1]},
				     cli_build(args),
				     cli_study(args),
				     cli_value(args, FLAG_MIN_CALLS) ||
					     cli_value(args, FLAG_MIN_INVARIANCE)};
	RK_TRY(cli_open_outputs(args));
	RK_CLEANUP(rk_overlapping_close) struct rk_overlapping compared;
	RK_TRY(rk_overlap_profiles(&args->pool, &job, &compared));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON),
			       compared.of_values ? rk_contrast_json(&compared)
						  : rk_overlap_json(&compared.overlap));
	RK_TRY(cli_commit(args));
	if (cli_stdout_is_taken(args))
		return NULL;
	if (compared.of_values)
		rk_report_contrast(stdout, &compared);
	else
		rk_report_overlap(stdout, &compared.overlap);
	return NULL;
}

const struct cli_command cli_overlap = {
	.name = "overlap",
	.summary = "compare two profiles of one build",
	.synopsis = "A B [--binary BIN]",
	.description =
		"Compares profile A with the reference B: how their counts overlap, and the "
		"precision,\n"
		"recall and F1 of A's hot functions and blocks. Hot means a count above zero.\n"
		"Without --binary it compares records, two packs of one build, or the lines of\n"
		"two profiles for a compiler. Instrumented profiles are compared by counter, or "
		"with\n"
		"--build-dir by block. Of two value profiles, which need --binary, it lists the\n"
		"candidates for specialization that hold in both, and those that hold in one.",
	.example = "rekindle overlap carried.fdata fresh.fdata --binary new/app",
	.flags = (const enum cli_flag[]){CLI_BINARY_FLAGS, FLAG_BUILD_DIR, FLAG_MIN_FIT,
					 FLAG_MIN_CALLS, FLAG_MIN_INVARIANCE, FLAG_JSON, FLAG_JOBS,
					 FLAG_END},
	.min_operands = 2,
	.max_operands = 2,
	.run = run,
};
