#include "report/show.h"
#include "binary/name.h"
#include "cli/counted.h"
#include "cli/inputs.h"
#include "cli/samples.h"
#include "cli/values.h"
#include "formats/pack.h"
#include "infer/load.h"
#include "report/counted.h"
#include "report/report.h"

enum {
	DEFAULT_TOPN = 10
};

static struct rk_error *take_snapshot(struct cli_args *args, const struct rk_profile_file *file,
				      struct rk_snapshot *out)
{
	if (!cli_value(args, FLAG_BINARY))
		return rk_error_wrap(rk_pack_parse(&args->arena, file->bytes, out), "%s",
				     file->path);
	double min_fit = cli_min_fit(args);
	bool lines = cli_value(args, FLAG_FUNCTION) || cli_value(args, FLAG_SRC);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	struct rk_tree sources;
	RK_TRY(cli_open_build(args, lines ? RK_WITH_DEBUG : RK_CODE_ONLY, &binary, &sources));
	struct rk_flow flow;
	RK_TRY(args->operands.len > 1 ? rk_flow_load(&binary, args->operands.data,
						     args->operands.len, min_fit, &flow)
				      : rk_flow_from_file(&binary, file, min_fit, &flow));
	RK_TRY(rk_snapshot_take(&flow, &sources, out));
	if (lines)
		cli_warn_of_snapshot(out, cli_value(args, FLAG_BINARY), cli_value(args, FLAG_SRC));
	return NULL;
}

static uint32_t most_listed(const struct cli_args *args)
{
	return cli_count(args, FLAG_TOPN, 0, UINT32_MAX,
			 cli_value(args, FLAG_FUNCTION) ? UINT32_MAX : DEFAULT_TOPN);
}

static struct rk_error *choose_functions(struct cli_args *args, const char *path,
					 struct rk_showing *showing)
{
	const struct rk_digest *digest = showing->digest;
	const char *wanted = cli_value(args, FLAG_FUNCTION);
	uint32_t most = most_listed(args);
	for (uint32_t i = 0; i < digest->functions.len && showing->listed.len < most; i++) {
		const struct rk_digest_function *function = &digest->functions.data[i];
		if (!wanted || rk_name_answers_to(function->name, function->ordinal, wanted) ||
		    (digest->records &&
		     strcmp(digest->records->names.text.data[function->id], wanted) == 0))
			rk_push(&args->arena, &showing->listed, i);
	}
	showing->detailed = wanted || cli_value(args, FLAG_SRC);
	if (!wanted || showing->listed.len || !most)
		return NULL;
	if (digest->records && digest->records->placing == RK_AT_ADDRESSES)
		return rk_records_require_offsets(digest->records);
	return rk_error_new(
		"%s has no counts for a function '%s'; --topn N lists those that it has", path,
		wanted);
}

// `counted` may be NULL.
static struct rk_error *report(struct cli_args *args, const struct rk_profile_file *file,
			       const struct rk_digest *digest,
			       const struct rk_counted_showing *counted)
{
	struct rk_showing showing = {.format = rk_format_name(file->format), .digest = digest};
	RK_TRY(choose_functions(args, file->path, &showing));
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	if (json.stream) {
		json_t *all = rk_show_json(&showing);
		if (counted)
			json_object_set_new(all, "counted", rk_counted_json(counted));
		rk_report_json(json.stream, all);
	}
	RK_TRY(cli_commit((struct rk_output *[]){&json}, 1));
	if (json.stream == stdout)
		return NULL;
	rk_report_show(stdout, &showing);
	if (counted)
		rk_report_counted(stdout, counted);
	return NULL;
}

static struct rk_error *show_counted(struct cli_args *args, const struct rk_profile_file *file)
{
	struct rk_counted first;
	RK_TRY(rk_counted_parse(&args->arena, file->path, file->bytes, &first));
	if (first.header.mode == RK_COUNTED_VALUES)
		return cli_show_values(args, file);
	cli_refuse_value_flags(args);
	RK_CLEANUP(cli_counted_close) struct cli_counted counted = {0};
	RK_TRY(cli_counted_read(args, &first, &counted));
	struct rk_digest digest = rk_digest_snapshot(&args->arena, &counted.snapshot);
	struct rk_counted_showing showing = {&counted.profile, .files = counted.snapshot.files};
	rk_choose_paths(&args->arena, &showing, cli_value(args, FLAG_FUNCTION), most_listed(args));
	return report(args, file, &digest, &showing);
}

static struct rk_error *run(struct cli_args *args)
{
	if (cli_value(args, FLAG_SRC) || args->operands.len > 1)
		cli_required(args, FLAG_BINARY);
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	RK_TRY(rk_profile_open(args->operands.data[0], &file));
	if (file.format == RK_FORMAT_COUNTED)
		return show_counted(args, &file);
	cli_refuse_value_flags(args);
	if (file.format == RK_FORMAT_COMPILER && args->operands.len == 1)
		return cli_show_samples(args, &file, most_listed(args));
	struct rk_snapshot snapshot;
	struct rk_records records;
	struct rk_digest digest;
	if (cli_value(args, FLAG_BINARY) || file.format == RK_FORMAT_PACK) {
		RK_TRY(take_snapshot(args, &file, &snapshot));
		digest = rk_digest_snapshot(&args->arena, &snapshot);
	} else {
		RK_TRY(rk_profile_records(&args->arena, &file, &records));
		digest = rk_digest_records(&args->arena, &records);
	}
	return report(args, &file, &digest, NULL);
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
		"For counts of paths, the hottest paths follow, as source lines. For parameter\n"
		"values, it prints their invariance and the candidates for specialization.",
	.example = "rekindle show app.fdata --binary app --src . --function parse",
	.flags = (const enum cli_flag[]){CLI_BUILD_FLAGS, FLAG_TOPN, FLAG_FUNCTION, FLAG_MIN_FIT,
					 FLAG_MIN_CALLS, FLAG_MIN_INVARIANCE, FLAG_JSON, FLAG_HTML,
					 FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
