#include "ops/compare.h"
#include "cli/rules.h"
#include "report/comparison.h"
#include "report/report.h"

static struct rk_error *run(struct cli_args *args)
{
	struct rk_rules rules = cli_rules(args);
	const char *baseline = args->operands.data[0], *candidate = args->operands.data[1];
	RK_TRY(cli_open_outputs(args));
	struct rk_comparison comparison;
	RK_TRY(rk_compare(&args->pool, baseline, candidate, &rules, &comparison));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_comparison_json(&comparison));
	rk_report_comparison(cli_stdout_is_taken(args) ? stderr : stdout, &comparison, baseline,
			     candidate);
	cli_report_missed_speedup(args, &rules, &comparison);
	if (!rk_comparison_passes(&comparison, &rules))
		args->status = CLI_THRESHOLD_MISSED;
	return cli_commit(args);
}

const struct cli_command cli_compare = {
	.name = "compare",
	.summary = "check that two builds behave the same, and tell which is faster",
	.synopsis = "BASELINE CANDIDATE -- COMMAND...",
	.description =
		"Runs the command with each build in the place of BASELINE, which it may name, or\n"
		"start through a script. The builds are programs, libraries or folders of them, "
		"and\n"
		"no file of yours is changed. Output and status must be the same. Rounds of "
		"timing\n"
		"go on until the interval of the speedup is narrow, or the budget ends. The exit\n"
		"status is 3 if the builds behave differently, or --min-speedup is missed.",
	.example = "rekindle compare ./app ./app.fast -- ./app --its-option",
	.flags = (const enum cli_flag[]){CLI_RULE_FLAGS, FLAG_JSON, FLAG_END},
	.min_operands = 2,
	.max_operands = 2,
	.parse = cli_parse_with_command,
	.run = run,
};
