#include "report/show.h"
#include "cli/options.h"
#include "report/report.h"

enum {
	DEFAULT_TOPN = 10,
};

static struct rk_error *run(struct cli_args *args)
{
	const char *function = cli_value(args, FLAG_FUNCTION);
	struct rk_show_job job = {
		args->operands,
		cli_build(args),
		function,
		cli_count(args, FLAG_TOPN, 0, UINT32_MAX, function ? UINT32_MAX : DEFAULT_TOPN),
		cli_count(args, FLAG_TOPN, 0, UINT32_MAX, UINT32_MAX),
		cli_study(args),
		cli_value(args, FLAG_HTML),
		cli_value(args, FLAG_TABLES),
		cli_value(args, FLAG_MIN_CALLS) || cli_value(args, FLAG_MIN_INVARIANCE) ||
			cli_value(args, FLAG_TABLES)};
	RK_TRY(cli_open_outputs(args));
	RK_CLEANUP(rk_showing_close) struct rk_showing showing;
	RK_TRY(rk_show(&args->pool, &job, &showing));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_show_json(&showing));
	if (cli_stream(args, FLAG_HTML))
		rk_report_show_page(cli_stream(args, FLAG_HTML), &showing);
	RK_TRY(cli_commit(args));
	if (!cli_stdout_is_taken(args))
		rk_report_show(stdout, &showing);
	return NULL;
}

const struct cli_command cli_show = {
	.name = "show",
	.summary = "print what a profile or a pack holds",
	.synopsis = "PROFILE... [--binary BIN [--src DIR]] [--topn N] [--function NAME]",
	.description =
		"Prints totals and the ten hottest functions. --function adds that function's\n"
		"records or, for a pack or with --binary, its source lines with counts. With "
		"--src,\n"
		"every listed function has its lines. With --binary, several profiles are added "
		"up.\n"
		"For counts of paths, the hottest paths follow, with their lines and branches.\n"
		"For parameter values, it ranks the candidates for specialization by the work\n"
		"that they would save, and says which hold in all of several profiles.",
	.example = "rekindle show app.fdata --binary app --src . --function parse",
	.flags = (const enum cli_flag[]){CLI_BUILD_FLAGS, FLAG_TOPN, FLAG_FUNCTION, FLAG_MIN_FIT,
					 FLAG_MIN_CALLS, FLAG_MIN_INVARIANCE, FLAG_TABLES,
					 FLAG_JSON, FLAG_HTML, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
