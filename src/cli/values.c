#include "cli/values.h"

#include "cli/inputs.h"
#include "report/report.h"
#include "report/values/views.h"

enum {
	DEFAULT_CANDIDATES = 10,
	DEFAULT_MIN_CALLS = 2,
	DEFAULT_MIN_INVARIANCE = 90,
};

static struct rk_error *add_file(struct rk_value_runs *runs, const struct rk_profile_file *file,
				 uint64_t weight, const struct rk_binary *binary)
{
	RK_SCRATCH scratch = {0};
	struct rk_counted counted;
	RK_TRY(rk_counted_parse(&scratch, file->path, file->bytes, &counted));
	if (counted.incomplete)
		cli_warn(RK_COUNTED_INCOMPLETE, counted.path);
	return rk_value_runs_add(runs, &counted, weight, binary);
}

static struct rk_error *add_path(struct rk_value_runs *runs, const char *path, uint64_t weight,
				 const struct rk_binary *binary)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	RK_TRY(rk_profile_open(path, &file));
	return add_file(runs, &file, weight, binary);
}

static struct rk_error *require_function(const struct rk_value_view *view)
{
	rk_each (function, &view->profile->functions)
		if (rk_value_view_lists(view, function))
			return NULL;
	return rk_error_new("no call of a function '%s' with parameters was counted; --json lists "
			    "those that were",
			    view->function);
}

// Unless --topn says otherwise, only the text is kept short.
static struct rk_error *write_views(struct cli_args *args, struct rk_value_view view)
{
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_CLEANUP(rk_output_close) struct rk_output html = {0};
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	RK_TRY(cli_open_output(args, FLAG_HTML, &html));
	if (json.stream)
		rk_report_json(json.stream, rk_values_json(&view));
	if (html.stream)
		rk_report_values_page(html.stream, &view);
	RK_TRY(cli_commit((struct rk_output *[]){&json, &html}, 2));
	if (!cli_value(args, FLAG_TOPN) && !view.function)
		view.most = DEFAULT_CANDIDATES;
	if (json.stream != stdout && html.stream != stdout)
		rk_report_values(stdout, &view);
	return NULL;
}

struct rk_error *cli_show_values(struct cli_args *args, const struct rk_profile_file *first)
{
	cli_required(args, FLAG_BINARY);
	struct rk_study_options options = {
		cli_count(args, FLAG_MIN_CALLS, 1, UINT32_MAX, DEFAULT_MIN_CALLS),
		cli_percent(args, FLAG_MIN_INVARIANCE, DEFAULT_MIN_INVARIANCE)};
	struct rk_value_profile profile;
	struct rk_value_study study;
	struct rk_value_view view = {&profile, &study, cli_value(args, FLAG_FUNCTION),
				     cli_count(args, FLAG_TOPN, 0, UINT32_MAX, UINT32_MAX)};
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(cli_open_build(args, RK_WITH_DEBUG, &binary, NULL));
	RK_CLEANUP(rk_value_runs_close) struct rk_value_runs runs = {0};
	RK_TRY(add_file(&runs, first, 1, &binary));
	for (uint32_t i = 1; i < args->operands.len; i++)
		RK_TRY(add_path(&runs, args->operands.data[i], 1, &binary));
	RK_TRY(rk_value_runs_finish(&runs));
	if (!binary.units.list.len)
		return rk_error_new(
			"%s has no debug information, which names the parameters; give its "
			"debug file with --debug",
			binary.elf.path);
	RK_TRY(rk_value_profile_bind(&args->arena, &binary, &runs, &profile));
	rk_value_study(&args->arena, &profile, options, &study);
	if (view.function)
		RK_TRY(require_function(&view));
	return write_views(args, view);
}

void cli_refuse_value_flags(const struct cli_args *args)
{
	if (cli_value(args, FLAG_HTML) || cli_value(args, FLAG_MIN_CALLS) ||
	    cli_value(args, FLAG_MIN_INVARIANCE))
		cli_usage_error(args, "--html, --min-calls and --min-invariance are for the counts "
				      "of 'instrument --values'");
}

bool cli_is_values_file(const char *path)
{
	if (!rk_is_file(path))
		return false;
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	struct rk_counted counted = {0};
	struct rk_error *err = rk_profile_open(path, &file);
	rk_error_free(err ? err : rk_counted_parse(&scratch, path, file.bytes, &counted));
	return counted.header.mode == RK_COUNTED_VALUES;
}

struct rk_error *cli_merge_values(struct cli_args *args, const struct rk_merge *merge)
{
	if (cli_value(args, FLAG_FORMAT))
		cli_usage_error(args,
				"value tables merge into a count file, so leave out --format");
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	bool checks = cli_value(args, FLAG_BINARY);
	if (checks)
		RK_TRY(cli_open_build(args, RK_CODE_ONLY, &binary, NULL));
	RK_CLEANUP(rk_value_runs_close) struct rk_value_runs runs = {0};
	for (uint32_t i = 0; i < merge->num_inputs; i++) {
		const struct rk_merge_input *input = &merge->inputs[i];
		struct rk_error *err =
			add_path(&runs, input->path, input->weight, checks ? &binary : NULL);
		if (err && (!merge->skip_bad || input->required ||
			    (!runs.first && i + 1 == merge->num_inputs)))
			return err;
		if (err)
			cli_warn("left out: %s", err->message);
		rk_error_free(err);
	}
	RK_TRY(rk_value_runs_finish(&runs));
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &output));
	rk_value_runs_write(output.stream, &runs);
	return rk_output_commit(&output);
}
