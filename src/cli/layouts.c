#include "cli/layouts.h"

#include "cli/formats.h"
#include "cli/inputs.h"
#include "report/report.h"
#include "report/words.h"

static json_t *tally_json(const char *format, const struct rk_layout_tally *tally)
{
	return json_pack("{si ss s{sI sI sI sI}}", "version", RK_JSON_VERSION, "format", format,
			 "entries", "kept", (json_int_t)tally->kept, "changed",
			 (json_int_t)tally->changed, "dropped", (json_int_t)tally->dropped, "added",
			 (json_int_t)tally->added);
}

struct rk_error *cli_carry_layout(struct cli_args *args, struct rk_carry_inputs *inputs,
				  const struct rk_profile_file *file)
{
	struct rk_layout_file layout;
	RK_TRY(rk_layout_file_parse(&args->arena, file->path, file->bytes, &layout));
	bool clusters = layout.kind == RK_CLUSTER_FILE;
	const char *format = clusters ? "propeller" : "lld-order";
	if (strcmp(cli_format(args, format)->name, format) != 0)
		cli_usage_error(args, "%s has no counts, so it can only be carried to --format %s",
				file->path, format);
	if (cli_value(args, FLAG_HTML))
		cli_usage_error(args, "%s has no counts for --html to show", file->path);
	rk_layout_file_attach(&layout, inputs);
	RK_CLEANUP(rk_carry_close) struct rk_carry carry = {0};
	RK_TRY(cli_run_carry(args, inputs, &carry));

	RK_CLEANUP(cli_result_close) struct cli_result result = {0};
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_TRY(cli_result_open(args, &result));
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	struct rk_layout_tally tally;
	RK_TRY(rk_layout_file_write(result.profile.stream, result.symbol_order.stream, &layout,
				    &carry, &tally));
	if (json.stream)
		rk_report_json(json.stream, tally_json(format, &tally));
	RK_TRY(cli_commit((struct rk_output *[]){&result.profile, &result.symbol_order, &json}, 3));
	fprintf(stderr, "Carried the %s: %u kept, %u %s, %u dropped, %u added\n",
		clusters ? "clusters of functions" : "order of functions", tally.kept,
		tally.changed, clusters ? "renamed or laid out again" : "renamed", tally.dropped,
		tally.added);
	return NULL;
}
