#include "cli/inputs.h"
#include "cli/samples.h"
#include "formats/line_file.h"
#include "infer/load.h"
#include "infer/repair.h"
#include "model/lines/project.h"
#include "report/lines.h"
#include "report/report.h"

enum {
	LOSSES_SHOWN = 5
};

// A profile from BOLT or perf is first turned into the one that --format asks for.
static struct rk_error *read_profiles(struct cli_args *args, const struct rk_profile_file *first,
				      const struct rk_lines_carry_inputs *inputs,
				      struct rk_line_profile *out)
{
	*out = (struct rk_line_profile){0};
	if (first->format == RK_FORMAT_COMPILER) {
		for (uint32_t i = 0; i < args->operands.len; i++)
			RK_TRY(cli_add_samples(&args->arena, out, args->operands.data[i],
					       i ? NULL : first, 1));
		return NULL;
	}
	struct rk_flow flow;
	RK_TRY(args->operands.len == 1
		       ? rk_flow_from_file(inputs->old, first, inputs->min_fit_percent, &flow)
		       : rk_flow_load(inputs->old, args->operands.data, args->operands.len,
				      inputs->min_fit_percent, &flow));
	if (!inputs->options.disabled[RK_STAGE_REPAIR])
		rk_repair(&flow);
	enum rk_lines_format format = RK_LINES_TEXT;
	rk_lines_format_named(cli_value(args, FLAG_FORMAT), &format);
	return rk_flow_lines(&args->arena, &flow, format, out);
}

// A profile for gcc is for the one that --compiler-version names, or else built the new binary, or
// else the old one. Only a file that says that it is for a later gcc overrules the old binary.
static struct rk_error *choose_gcc(struct cli_args *args,
				   const struct rk_lines_carry_inputs *inputs,
				   struct rk_line_profile *samples)
{
	if (samples->format != RK_LINES_GCC)
		return NULL;
	enum rk_gcc old, new = RK_NOT_GCC, wanted = cli_gcc(args, RK_LINES_GCC);
	RK_TRY(rk_lines_builder(inputs->old, samples, &old));
	if (inputs->new)
		RK_TRY(rk_lines_builder(inputs->new, samples, &new));
	// The discriminators of a file of version 2 are those of the binary that was profiled.
	if (old && samples->traits.gcc == RK_GCC_13 && !samples->traits.whole_lines)
		samples->traits.gcc = old;
	wanted = wanted ? wanted : new ? new : RK_MAX(old, samples->traits.gcc);
	*samples = rk_lines_for_gcc(&args->arena, samples, wanted);
	return NULL;
}

static struct rk_error *read_hint(struct rk_arena *arena, const char *path,
				  const struct rk_lines_carry_inputs *inputs,
				  enum rk_lines_format format, struct rk_line_profile *out)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file = {0};
	RK_TRY(rk_profile_open(path, &file));
	if (file.format != RK_FORMAT_COMPILER) {
		struct rk_flow flow;
		RK_TRY(rk_flow_from_file(inputs->new, &file, inputs->min_fit_percent, &flow));
		rk_repair(&flow);
		return rk_flow_lines_with_calls(arena, &flow, format, out);
	}
	*out = (struct rk_line_profile){0};
	RK_TRY(cli_add_samples(arena, out, path, &file, 1));
	if ((out->format == RK_LINES_GCC) != (format == RK_LINES_GCC))
		return rk_error_new("%s: profiles for gcc and for clang do not mix; convert it "
				    "with --format %s first",
				    path, rk_lines_format_name(format));
	if (out->traits.gcc == RK_GCC_13 && !out->traits.whole_lines)
		RK_TRY(rk_lines_builder(inputs->new, out, &out->traits.gcc));
	return rk_lines_require_fit(out, path, inputs->new, inputs->min_fit_percent);
}

// The hints and the profile must name functions and number the parts of lines in the same way.
static struct rk_error *read_hints(struct cli_args *args, struct rk_lines_carry_inputs *inputs,
				   struct rk_line_profile *samples)
{
	bool fold = samples->traits.whole_lines;
	rk_each (path, &args->values[FLAG_HINT]) {
		struct rk_line_profile own;
		RK_TRY(rk_error_wrap(read_hint(&args->arena, *path, inputs, samples->format, &own),
				     "a hint must be a profile of the new build"));
		if (own.traits.hashed && !samples->traits.hashed)
			return rk_error_new(
				"%s has MD5 names and %s has not; give a hint with plain names",
				*path, inputs->path);
		fold |= rk_lines_numbering(&own) != rk_lines_numbering(samples);
		struct rk_lines_hint hint = {*path, {.traits.hashed = samples->traits.hashed}};
		rk_lines_merge(&args->arena, &hint.profile, &own, 1);
		rk_push(&args->arena, &inputs->hints, hint);
	}
	if (!fold || samples->format != RK_LINES_GCC)
		return NULL;
	rk_each (hint, &inputs->hints)
		hint->profile = rk_lines_fold(&args->arena, &hint->profile);
	if (!samples->traits.whole_lines)
		*samples = rk_lines_fold(&args->arena, samples);
	return NULL;
}

static struct rk_error *check_sources(const struct rk_line_side *side,
				      const struct rk_binary *binary, const char *build,
				      const char *sources)
{
	bool found = !sources;
	for (uint32_t file = 0; file < side->num_files; file++)
		found |= side->files[file].relative != NULL;
	if (!found)
		return rk_error_new(
			"%s holds none of the sources of %s; give the root of the source "
			"tree, or --path-map FROM=TO",
			sources, build);
	if (binary)
		cli_warn_of_sources(side->files, side->num_files, build, sources);
	return NULL;
}

// With no new binary, sources are all that a carry has to go by.
static struct rk_error *require_compiled_sources(const struct rk_line_side *side, const char *build)
{
	for (uint32_t file = 0; file < side->num_files; file++)
		if (side->files[file].text.num_lines)
			return NULL;
	return rk_error_new("none of the old sources are those that %s was compiled from; give "
			    "those, or are old and new swapped?",
			    build);
}

static struct rk_error *run_carry(struct cli_args *args, const struct rk_profile_file *first,
				  struct rk_lines_carry *out)
{
	if (first->format == RK_FORMAT_COMPILER)
		RK_TRY(rk_lines_refuse_instrumented(first->path, first->bytes));
	struct rk_carry_inputs given = cli_carry_inputs_before_build(args);
	if (!given.new_binary && !given.new_sources)
		cli_usage_error(args, "give --old-src and --new-src, or --new BIN, or all three");
	if (cli_value(args, FLAG_HTML))
		cli_usage_error(args,
				"--html reports on blocks, which a compiler's profile does not "
				"have; use --json");
	RK_CLEANUP(rk_binary_close) struct rk_binary old = {0}, new = {0};
	struct rk_lines_carry_inputs inputs = {.path = first->path,
					       .old = &old,
					       .new = given.new_binary ? &new : NULL,
					       .min_fit_percent = given.min_fit_percent,
					       .options = given.options};
	RK_TRY(rk_tree_open_with(given.old_sources, given.old_revision, given.path_maps,
				 &inputs.old_sources));
	RK_TRY(rk_tree_open_with(given.new_sources, given.new_revision, given.path_maps,
				 &inputs.new_sources));
	RK_TRY(rk_binary_open_with(&args->pool, given.old_binary, RK_WITH_DEBUG, &given.old_debug,
				   &old));
	if (inputs.new)
		RK_TRY(rk_binary_open_with(&args->pool, given.new_binary, RK_WITH_DEBUG,
					   &given.new_debug, &new));
	struct rk_line_profile samples;
	RK_TRY(read_profiles(args, first, &inputs, &samples));
	RK_TRY(choose_gcc(args, &inputs, &samples));
	RK_TRY(read_hints(args, &inputs, &samples));
	RK_TRY(rk_lines_carry(&samples, &inputs, out));
	RK_TRY(check_sources(&out->lines.old, &old, given.old_binary, given.old_sources));
	if (!inputs.new)
		RK_TRY(require_compiled_sources(&out->lines.old, given.old_binary));
	return check_sources(&out->lines.new, inputs.new,
			     inputs.new ? given.new_binary : given.old_binary, given.new_sources);
}

static struct rk_error *write_json(const struct cli_args *args, const struct rk_lines_carry *carry,
				   struct rk_output *json)
{
	RK_TRY(cli_open_output(args, FLAG_JSON, json));
	if (json->stream)
		rk_report_json(json->stream,
			       rk_lines_carry_json(carry, rk_clock() - args->started));
	return NULL;
}

struct rk_error *cli_carry_samples(struct cli_args *args, const struct rk_profile_file *first)
{
	struct rk_lines_carry carry;
	RK_TRY(run_carry(args, first, &carry));
	if (rk_lines_carried_percent(&carry) <= 0)
		return rk_error_new(
			"nothing in %s matches the new sources; is that the same program?",
			first->path);
	RK_CLEANUP(rk_output_close) struct rk_output profile = {0}, json = {0};
	RK_TRY(cli_write_samples(args, &carry.profile, &profile));
	RK_TRY(write_json(args, &carry, &json));
	RK_TRY(cli_commit((struct rk_output *[]){&profile, &json}, 2));
	fprintf(stderr, "Carried %.1f%% of the profile's weight in %.2f s\n",
		rk_lines_carried_percent(&carry), rk_clock() - args->started);
	rk_report_lines_carry(stderr, &carry, LOSSES_SHOWN);
	return NULL;
}

struct rk_error *cli_check_samples(struct cli_args *args, const struct rk_profile_file *first,
				   uint32_t topn, double *carried_percent, double *guessed_percent)
{
	struct rk_lines_carry carry;
	RK_TRY(run_carry(args, first, &carry));
	*carried_percent = rk_lines_carried_percent(&carry);
	struct rk_summary grounds = {.output = carry.output};
	*guessed_percent = rk_summary_output_percent(&grounds, carry.output.guessed);
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_TRY(write_json(args, &carry, &json));
	FILE *stream = json.stream == stdout ? stderr : stdout;
	RK_TRY(cli_commit((struct rk_output *[]){&json}, 1));
	fprintf(stream,
		"Of the profile's weight\n  %6.1f%%  fits the new sources as it is\n"
		"  %6.1f%%  can be carried\n  %6.1f%%  is lost\n",
		rk_lines_carry_percent(&carry, carry.as_is), *carried_percent,
		rk_lines_carry_percent(&carry, carry.lost));
	rk_report_lines_carry(stream, &carry, topn);
	return NULL;
}
