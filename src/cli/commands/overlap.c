#include "cli/inputs.h"
#include "infer/load.h"
#include "report/report.h"

static struct rk_error *run(struct cli_args *args)
{
	const char *path = cli_required(args, FLAG_BINARY);
	double min_fit = cli_min_fit(args);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open(&args->pool, path, RK_CODE_ONLY, &binary));
	struct rk_flow flows[2];
	for (size_t i = 0; i < RK_LENGTH(flows); i++)
		RK_TRY(rk_flow_load(&binary, &args->operands.data[i], 1, min_fit, &flows[i]));
	struct rk_overlap overlap = rk_overlap_flows(&args->arena, &flows[0], &flows[1]);
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	if (json.stream)
		rk_report_json(json.stream, rk_overlap_json(&overlap));
	RK_TRY(cli_commit((struct rk_output *[]){&json}, 1));
	if (json.stream != stdout)
		rk_report_overlap(stdout, &overlap);
	return NULL;
}

const struct cli_command cli_overlap = {
	.name = "overlap",
	.summary = "compare two profiles of one build",
	.synopsis = "A B --binary BIN",
	.description =
		"Compares profile A with the reference B: how their counts overlap, and the "
		"precision,\n"
		"recall and F1 of A's hot functions and blocks. Hot means a count above zero.",
	.example = "rekindle overlap carried.fdata fresh.fdata --binary new/app",
	.flags = (const enum cli_flag[]){FLAG_BINARY, FLAG_MIN_FIT, FLAG_JSON, FLAG_JOBS, FLAG_END},
	.min_operands = 2,
	.max_operands = 2,
	.run = run,
};
