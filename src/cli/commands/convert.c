#include "cli/formats.h"
#include "cli/inputs.h"
#include "cli/samples.h"
#include "formats/fdata.h"
#include "infer/load.h"
#include "infer/repair.h"
#include "model/place.h"

static struct rk_error *read_alone(struct cli_args *args, const struct rk_profile_file *file,
				   struct rk_records *out)
{
	if (file->format == RK_FORMAT_PACK)
		return rk_error_new("%s is a pack; give its build as --binary BIN, or carry it",
				    file->path);
	return rk_profile_records_for_bolt(&args->arena, file, out);
}

// Branch records keep their mispredictions and memory records, which a flow has no room for.
static struct rk_error *read_on_binary(struct cli_args *args, const struct rk_profile_file *file,
				       struct rk_records *out)
{
	double min_fit = cli_min_fit(args);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	bool has_addresses = file->format == RK_FORMAT_PERF_DATA ||
			     file->format == RK_FORMAT_PERF_SCRIPT ||
			     file->format == RK_FORMAT_AGGREGATED;
	RK_TRY(cli_open_build(args, has_addresses ? RK_AS_DEPLOYED : RK_CODE_ONLY, &binary, NULL));
	struct rk_flow flow;
	struct rk_records given = {0};
	if (file->format == RK_FORMAT_PACK) {
		RK_TRY(rk_flow_from_file(&binary, file, min_fit, &flow));
	} else {
		RK_TRY(rk_profile_records(&args->arena, file, &given));
		RK_TRY(rk_records_place(&args->arena, &binary, &given));
		*out = given;
		// What ran in BOLT's output now speaks of its input, which is not at hand.
		if ((!given.list.len && !given.counted) || binary.optimized)
			return NULL;
		if (!given.samples)
			return rk_records_require_fit(&binary, out, min_fit);
		RK_TRY(rk_flow_from_records(&binary, &given, min_fit, &flow));
	}
	struct rk_sum sum = {0};
	struct rk_records inferred = rk_flow_records(&args->arena, &flow);
	given.list.len = 0;
	rk_sum_add(&args->arena, &sum, &inferred, 1);
	rk_sum_add(&args->arena, &sum, &given, 1);
	*out = sum.records;
	return NULL;
}

static struct rk_error *project(struct cli_args *args, const struct rk_profile_file *file,
				const struct cli_format *format)
{
	double min_fit = cli_min_fit(args);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(cli_open_build(args, format->detail, &binary, NULL));
	struct rk_flow flow;
	RK_TRY(rk_flow_from_file(&binary, file, min_fit, &flow));
	cli_warn_of_misfit(rk_flow_fit_percent(&flow), binary.elf.path);
	rk_repair(&flow);
	RK_CLEANUP(cli_result_close) struct cli_result result = {0};
	RK_TRY(cli_result_open(args, &result));
	RK_TRY(cli_result_write(args, &result, format, &flow));
	return cli_commit((struct rk_output *[]){&result.profile, &result.symbol_order}, 2);
}

static struct rk_error *run(struct cli_args *args)
{
	cli_required(args, FLAG_OUTPUT);
	const struct cli_format *format = cli_format(args, "fdata");
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	RK_TRY(rk_profile_open(args->operands.data[0], &file));
	if (file.format == RK_FORMAT_COMPILER)
		return cli_convert_samples(args, &file);
	if (strcmp(format->name, "fdata") != 0)
		return project(args, &file, format);
	struct rk_records records;
	RK_TRY((cli_value(args, FLAG_BINARY) ? read_on_binary : read_alone)(args, &file, &records));
	if (!records.list.len && !records.memory.len)
		return rk_error_new("%s gives no branch or call a count; record for longer",
				    file.path);
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &output));
	rk_fdata_write(output.stream, &records);
	return rk_output_commit(&output);
}

const struct cli_command cli_convert = {
	.name = "convert",
	.summary = "turn any profile into one for BOLT, a compiler or a linker",
	.synopsis = "PROFILE [--binary BIN] [--format FORMAT] -o OUT",
	.description =
		"Reads fdata, BOLT's YAML, pre-aggregated text, perf.data or perf script text.\n"
		"Addresses need --binary, and so does every format but fdata. With it, plain\n"
		"samples become branch counts by inference. Addresses in a binary that BOLT wrote\n"
		"with --enable-bat become fdata for BOLT's input. A profile for clang or gcc\n"
		"converts to another such, with no binary.\n\n" CLI_FORMAT_HELP,
	.example = "perf script --show-mmap-events -F pid,ip,brstack |\n"
		   "      rekindle convert - --binary app -o app.fdata",
	.flags = (const enum cli_flag[]){CLI_BINARY_FLAGS, FLAG_MIN_FIT, FLAG_OUTPUT,
					 CLI_FORMAT_FLAGS, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
