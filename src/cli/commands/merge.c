#include "formats/merge.h"
#include "carry/summary.h"
#include "cli/guard.h"
#include "cli/inputs.h"
#include "cli/samples.h"
#include "cli/values.h"
#include "formats/fdata.h"
#include "formats/fields.h"
#include "formats/pack.h"
#include "report/words.h"

#include <unistd.h>

enum {
	MAX_LOOKED_AT = 3
};

typedef RK_VEC(struct rk_merge_input) input_list;

// "W,FILE"
static bool parse_weighted(struct rk_arena *arena, struct rk_str text, struct rk_merge_input *out)
{
	const char *comma = memchr(text.data, ',', text.len);
	if (!comma)
		return false;
	struct rk_str weight = rk_str_head(text, (size_t)(comma - text.data));
	*out = (struct rk_merge_input){
		.path = rk_str_dup(arena, rk_str_skip(text, weight.len + 1))};
	return rk_str_to_number(weight, 10, &out->weight) && out->weight && *out->path;
}

static struct rk_error *read_list(struct rk_arena *arena, const char *path, input_list *inputs)
{
	RK_CLEANUP(rk_input_close) struct rk_input file;
	RK_TRY(rk_input_open(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &file));
	struct rk_str text = rk_str_skip_bom(file.bytes), line;
	if (text.len && memchr(text.data, '\0', text.len))
		return rk_error_new("%s: not a text file with one FILE or W,FILE on each line",
				    path);
	for (size_t number = 1; rk_str_next_line(&text, &line); number++) {
		rk_skip_blanks(&line);
		while (line.len && rk_is_blank(line.data[line.len - 1]))
			line.len--;
		if (!line.len || *line.data == '#')
			continue;
		struct rk_merge_input input;
		if (!parse_weighted(arena, line, &input)) {
			input = (struct rk_merge_input){.path = rk_str_dup(arena, line),
							.weight = 1};
			if (strchr(input.path, ',') && !rk_is_file(input.path))
				return rk_error_new(
					"%s:%zu: '%s' is neither a file nor W,FILE with a "
					"whole W above 0",
					path, number, input.path);
		}
		rk_push(arena, inputs, input);
	}
	return NULL;
}

static struct rk_error *list_inputs(struct cli_args *args, input_list *inputs)
{
	rk_each (path, &args->operands)
		rk_push(&args->arena, inputs, (struct rk_merge_input){.path = *path, .weight = 1});
	rk_each (text, &args->values[FLAG_WEIGHTED_INPUT]) {
		struct rk_merge_input input;
		if (!parse_weighted(&args->arena, rk_str(*text), &input))
			cli_usage_error(
				args,
				"--weighted-input takes W,FILE with a whole W above 0, not '%s'",
				*text);
		rk_push(&args->arena, inputs, input);
	}
	if (!inputs->len && !cli_value(args, FLAG_INPUT_FILES))
		cli_usage_error(args, "expected %s", args->command->synopsis);
	rk_each (path, &args->values[FLAG_INPUT_FILES])
		RK_TRY(read_list(&args->arena, *path, inputs));
	return inputs->len
		       ? NULL
		       : rk_error_new("%s lists no profiles", cli_value(args, FLAG_INPUT_FILES));
}

static struct rk_error *require_one_kind(const struct cli_args *args, const input_list *inputs)
{
	const char *pack = NULL, *other = NULL;
	bool carries = cli_value(args, FLAG_NEW);
	rk_each (input, inputs) {
		if (rk_is_pack(input->path))
			pack = pack ? pack : input->path;
		else if (!other && rk_is_file(input->path))
			other = input->path;
	}
	if (pack && other && !carries)
		return rk_error_new(
			"%s is a pack and %s is not, and the two kinds do not mix; make a "
			"pack of each profile and give --new BIN",
			pack, other);
	if (pack && !carries)
		return rk_error_new(
			"%s is a pack, and packs merge by a carry onto one build; give it "
			"as --new BIN",
			pack);
	if (!pack && other && carries)
		return rk_error_new(
			"--new is for merging packs, and %s is none; for profiles of one "
			"build, leave it out",
			other);
	return NULL;
}

static struct rk_error *carry_onto(struct cli_args *args, struct rk_pool *pool,
				   struct rk_arena *arena, const char *path, struct rk_records *out)
{
	// The flags mean what they would to a carry of this pack alone.
	cli_words operands = args->operands;
	args->operands = (cli_words){&path, 1, 1};
	struct rk_carry_inputs inputs = cli_carry_inputs(args);
	args->operands = operands;
	RK_CLEANUP(rk_carry_close) struct rk_carry carry = {0};
	RK_TRY(rk_carry_run(pool, &inputs, &carry));
	struct rk_summary summary;
	RK_TRY(rk_carry_summary(arena, &carry, &summary));
	*out = rk_flow_records(arena, &carry.flow);
	out->path = path;
	// Its weight among the other packs is that of its own counts.
	rk_each (record, &out->list)
		record->count = carry.gain > 1 ? rk_count_round((double)record->count / carry.gain)
					       : record->count;
	if (!out->list.len || rk_summary_carried_percent(&summary) <= 0)
		return rk_error_new("nothing in %s matches code of %s; is that the same program?",
				    path, inputs.new_binary);
	fprintf(stderr, "Carried %.1f%% of %s\n", rk_summary_carried_percent(&summary),
		rk_printable(arena, rk_str(path)));
	return NULL;
}

// Each carry has a pool of its own, so that its memory goes with it.
static struct rk_error *carry_pack(void *context, struct rk_arena *arena, const char *path,
				   struct rk_records *out)
{
	struct cli_args *args = context;
	if (strcmp(path, "-") != 0 && access(path, R_OK) != 0)
		return rk_error_errno("%s", path);
	if (rk_is_file(path) && !rk_is_pack(path))
		return rk_error_new("%s is not a pack, and does not mix with packs; make one of it "
				    "with 'rekindle pack'",
				    path);
	RK_CLEANUP(rk_pool_deinit) struct rk_pool pool;
	rk_pool_init(&pool, args->pool.num_workers, args->pool.progress);
	return carry_onto(args, &pool, arena, path, out);
}

static bool skips_bad_inputs(const struct cli_args *args)
{
	const char *mode = cli_value(args, FLAG_FAILURE_MODE);
	if (mode && strcmp(mode, "any") != 0 && strcmp(mode, "all") != 0)
		cli_usage_error(args, "--failure-mode takes any or all, not '%s'", mode);
	return mode && strcmp(mode, "all") == 0;
}

// Without --format, the first inputs decide. Some may be bad, and a pipe cannot be looked into.
static bool merges_samples(const struct cli_args *args, const input_list *inputs)
{
	const char *format = cli_value(args, FLAG_FORMAT);
	if (format && !cli_wants_samples(args) && strcmp(format, "fdata") != 0)
		cli_usage_error(args,
				"--format takes fdata, llvm-sample, llvm-sample-binary or gcc-afdo "
				"here, not '%s'",
				format);
	for (uint32_t i = 0; !format && i < RK_MIN(inputs->len, MAX_LOOKED_AT); i++)
		if (cli_is_samples_file(inputs->data[i].path))
			return true;
	return cli_wants_samples(args);
}

static struct rk_error *run(struct cli_args *args)
{
	cli_required(args, FLAG_OUTPUT);
	if (cli_value(args, FLAG_NEW) && cli_value(args, FLAG_BINARY))
		cli_usage_error(args, "give --binary for profiles or --new for packs, not both");
	if (cli_value(args, FLAG_NEW_SRC))
		cli_required(args, FLAG_NEW);
	struct rk_merge merge = {.skip_bad = skips_bad_inputs(args),
				 .min_fit_percent = cli_min_fit(args),
				 .read = cli_value(args, FLAG_NEW) ? carry_pack : NULL,
				 .context = args};
	input_list inputs = {0};
	RK_TRY(list_inputs(args, &inputs));
	rk_each (input, &inputs)
		input->required = cli_guard_operand(args, input->path);
	RK_TRY(require_one_kind(args, &inputs));
	merge.inputs = inputs.data;
	merge.num_inputs = inputs.len;
	for (uint32_t i = 0; i < RK_MIN(inputs.len, MAX_LOOKED_AT); i++)
		if (cli_is_values_file(inputs.data[i].path))
			return cli_merge_values(args, &merge);
	if (merges_samples(args, &inputs))
		return cli_merge_samples(args, &merge);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	if (cli_value(args, FLAG_BINARY))
		RK_TRY(cli_open_build(args, RK_CODE_ONLY, merge.binary = &binary, NULL));

	struct rk_records sum;
	struct rk_error *err = rk_merge_run(&args->arena, &args->pool, &merge, &sum);
	rk_each (input, &inputs)
		if (input->failure)
			cli_warn("left out: %s", input->failure);
	RK_TRY(err);
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &output));
	rk_fdata_write(output.stream, &sum);
	return rk_output_commit(&output);
}

const struct cli_command cli_merge = {
	.name = "merge",
	.summary = "add up profiles of one build, or packs of several",
	.synopsis = "PROFILE... -o OUT",
	.description =
		"Adds up profiles of one kind and writes fdata. Sums stop at 2^63 - 1. With "
		"--binary,\n"
		"each profile must fit that build, and may be in any format. Packs, also of "
		"different\n"
		"releases, are each carried onto the build that --new names. Profiles for a\n"
		"compiler keep their format, or take the one that --format names.",
	.example = "rekindle merge night.fdata --weighted-input 3,peak.fdata -o all.fdata",
	.flags = (const enum cli_flag[]){FLAG_WEIGHTED_INPUT, FLAG_INPUT_FILES, FLAG_FAILURE_MODE,
					 CLI_BINARY_FLAGS, FLAG_MIN_FIT, FLAG_NEW, FLAG_NEW_SRC,
					 FLAG_NEW_DEBUG, FLAG_PATH_MAP, FLAG_REPO, FLAG_NEW_REV,
					 FLAG_OUTPUT, FLAG_FORMAT, FLAG_COMPILER_VERSION, FLAG_JOBS,
					 FLAG_END},
	.max_operands = UINT32_MAX,
	.run = run,
};
