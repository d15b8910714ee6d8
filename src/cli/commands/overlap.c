#include "cli/inputs.h"
#include "cli/samples.h"
#include "formats/pack.h"
#include "infer/load.h"
#include "report/report.h"

static struct rk_error *compare_alone(struct cli_args *args, const struct rk_profile_file *a,
				      const struct rk_profile_file *b, struct rk_overlap *out)
{
	const struct rk_profile_file *files[] = {a, b};
	if ((a->format == RK_FORMAT_PACK) != (b->format == RK_FORMAT_PACK))
		return rk_error_new(
			"only one of %s and %s is a pack; give --binary BIN to compare them",
			a->path, b->path);
	if (a->format == RK_FORMAT_PACK) {
		struct rk_snapshot packs[2];
		for (size_t i = 0; i < RK_LENGTH(files); i++)
			RK_TRY(rk_error_wrap(
				rk_pack_parse(&args->arena, files[i]->bytes, &packs[i]), "%s",
				files[i]->path));
		return rk_error_wrap(rk_overlap_snapshots(&args->arena, &packs[0], &packs[1], out),
				     "%s and %s", a->path, b->path);
	}
	struct rk_records records[2];
	for (size_t i = 0; i < RK_LENGTH(files); i++) {
		RK_TRY(rk_profile_records(&args->arena, files[i], &records[i]));
		if (records[i].placing == RK_AT_ADDRESSES || records[i].counted)
			return rk_records_require_offsets(&records[i]);
		if (!records[i].list.len)
			return rk_error_new(
				"%s holds only memory records, and no branches or samples",
				files[i]->path);
	}
	RK_TRY(rk_records_require_alike(&records[0], &records[1]));
	*out = rk_overlap_records(&args->arena, &records[0], &records[1]);
	return NULL;
}

static struct rk_error *compare_on(struct cli_args *args, struct rk_binary *binary,
				   const struct rk_profile_file *a, const struct rk_profile_file *b,
				   struct rk_overlap *out)
{
	double min_fit = cli_min_fit(args);
	RK_TRY(cli_open_build(args, RK_CODE_ONLY, binary, NULL));
	struct rk_flow test, reference;
	RK_TRY(rk_flow_from_file(binary, a, min_fit, &test));
	RK_TRY(rk_flow_from_file(binary, b, min_fit, &reference));
	*out = rk_overlap_flows(&args->arena, &test, &reference);
	return NULL;
}

static struct rk_error *run(struct cli_args *args)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile_file a = {0}, b = {0};
	RK_TRY(rk_profile_open(args->operands.data[0], &a));
	RK_TRY(rk_profile_open(args->operands.data[1], &b));
	if (a.format == RK_FORMAT_COMPILER || b.format == RK_FORMAT_COMPILER)
		return cli_overlap_samples(args, &a, &b);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	struct rk_overlap overlap;
	RK_TRY(cli_value(args, FLAG_BINARY) ? compare_on(args, &binary, &a, &b, &overlap)
					    : compare_alone(args, &a, &b, &overlap));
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
	.synopsis = "A B [--binary BIN]",
	.description =
		"Compares profile A with the reference B: how their counts overlap, and the "
		"precision,\n"
		"recall and F1 of A's hot functions and blocks. Hot means a count above zero.\n"
		"Without --binary it compares records, two packs of one build, or the lines of\n"
		"two profiles for a compiler.",
	.example = "rekindle overlap carried.fdata fresh.fdata --binary new/app",
	.flags = (const enum cli_flag[]){CLI_BINARY_FLAGS, FLAG_MIN_FIT, FLAG_JSON, FLAG_JOBS,
					 FLAG_END},
	.min_operands = 2,
	.max_operands = 2,
	.run = run,
};
