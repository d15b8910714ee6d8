#include "cli/reports.h"

#include "report/report.h"

struct rk_error *cli_reports_open(const struct cli_args *args, struct cli_reports *out)
{
	RK_TRY(cli_open_output(args, FLAG_JSON, &out->json));
	return cli_open_output(args, FLAG_HTML, &out->html);
}

void cli_reports_write(struct cli_reports *reports, const struct rk_carry_inputs *inputs,
		       const struct rk_carry *carry, const struct rk_summary *summary)
{
	if (reports->json.stream)
		rk_report_json(reports->json.stream, rk_summary_json(summary));
	if (reports->html.stream)
		rk_report_page(reports->html.stream, inputs, carry, summary);
}

void cli_reports_close(struct cli_reports *reports)
{
	rk_output_close(&reports->json);
	rk_output_close(&reports->html);
}
