#include "ops/overlap.h"
#include "cli/options.h"
#include "report/report.h"

static struct rk_error *run(struct cli_args *args)
{
	struct rk_build build = cli_build(args);
	RK_TRY(cli_open_outputs(args));
	struct rk_overlap overlap;
	RK_TRY(rk_overlap_profiles(&args->pool, args->operands.data, &build, &overlap));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_overlap_json(&overlap));
	RK_TRY(cli_commit(args));
	if (!cli_stdout_is_taken(args))
		rk_report_overlap(stdout, &overlap);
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
		"--build-dir by block.",
	.example = "rekindle overlap carried.fdata fresh.fdata --binary new/app",
	.flags = (const enum cli_flag[]){CLI_BINARY_FLAGS, FLAG_BUILD_DIR, FLAG_MIN_FIT, FLAG_JSON,
					 FLAG_JOBS, FLAG_END},
	.min_operands = 2,
	.max_operands = 2,
	.run = run,
};
