#include "ops/carry_lines.h"

#include "infer/repair.h"
#include "model/lines/project.h"
#include "model/packed.h"
#include "ops/load.h"

static struct rk_error *read_profiles(const struct rk_carry_job *job, struct rk_binary *old,
				      const struct rk_file_format *format, struct rk_profile *given)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile first = *given;
	*given = (struct rk_profile){first.path, .model = RK_MODEL_LINES};
	if (first.model == RK_MODEL_LINES)
		return rk_profiles_add(
			old->pool,
			&(struct rk_summing){
				.inputs = rk_addends_of(&scratch, &job->profiles, &first)},
			given);
	struct rk_flow flow;
	RK_TRY(rk_flow_load(old, &job->profiles, &first, job->old.min_fit_percent, &flow));
	if (!job->options.disabled[RK_STAGE_REPAIR])
		rk_repair(&flow);
	return rk_flow_lines(&given->arena, &flow, format->dialect, &given->lines);
}

static struct rk_error *read_pack(const struct rk_carry_job *job,
				  const struct rk_file_format *format, struct rk_profile *given,
				  struct rk_lines_carry_inputs *inputs)
{
	if (given->modules.len && job->old.modules.len != 1)
		return rk_error_usage("%s is the pack of a product; give the new product as --new "
				      "DIR, or pick one module with --module",
				      given->path);
	if (given->modules.len)
		RK_TRY(rk_pack_snapshot(given, job->old.modules.data[0], &given->snapshot));
	if (!given->snapshot.has_sources)
		return rk_error_usage("%s was packed without --src, so it needs --new BIN",
				      given->path);
	// The result points into the pack, which lives as long as `given` does.
	inputs->pack = &given->snapshot;
	struct rk_flow flow = rk_packed_flow(job->to.pool, inputs->pack, given->path);
	inputs->old = flow.program;
	if (flow.sparse)
		rk_repair(&flow);
	given->model = RK_MODEL_LINES;
	return rk_flow_lines(&given->arena, &flow, format->dialect, &given->lines);
}

// A profile for gcc is for the one that --compiler-version names, or else built the new binary, or
// else the old one. Only a file that says that it is for a later gcc overrules the old binary.
static struct rk_error *choose_gcc(struct rk_arena *arena, enum rk_gcc wanted,
				   const struct rk_lines_carry_inputs *inputs,
				   struct rk_line_profile *lines)
{
	if (lines->format != RK_LINES_GCC)
		return NULL;
	enum rk_gcc old, new = RK_NOT_GCC;
	RK_TRY(rk_lines_builder(inputs->old, lines, &old));
	if (inputs->new)
		RK_TRY(rk_lines_builder(inputs->new, lines, &new));
	// The discriminators of a file of version 2 are those of the binary that was profiled.
	if (old && lines->traits.gcc == RK_GCC_13 && !lines->traits.whole_lines)
		lines->traits.gcc = old;
	wanted = wanted ? wanted : new ? new : RK_MAX(old, lines->traits.gcc);
	*lines = rk_lines_for_gcc(arena, lines, wanted);
	return NULL;
}

static struct rk_error *read_hint(struct rk_arena *arena, const char *path,
				  const struct rk_lines_carry_inputs *inputs,
				  const struct rk_line_profile *carried,
				  struct rk_line_profile *out)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile hint;
	RK_TRY(rk_profile_open(path, &hint));
	if (hint.model != RK_MODEL_LINES) {
		struct rk_flow flow;
		RK_TRY(rk_flow_of(rk_binary_of(inputs->new), &hint, inputs->min_fit_percent,
				  &flow));
		rk_repair(&flow);
		return rk_flow_lines_with_calls(arena, &flow, carried->format, out);
	}
	RK_TRY(rk_require_one_compiler(carried, &hint));
	*out = (struct rk_line_profile){0};
	rk_lines_add_file(arena, out, &hint.lines, 1);
	if (out->traits.gcc == RK_GCC_13 && !out->traits.whole_lines)
		RK_TRY(rk_lines_builder(inputs->new, out, &out->traits.gcc));
	return rk_lines_require_fit(out, path, inputs->new, inputs->min_fit_percent);
}

// The hints and the profile must name functions and number the parts of lines in the same way.
static struct rk_error *read_hints(struct rk_arena *arena, const rk_names *paths,
				   struct rk_lines_carry_inputs *inputs,
				   struct rk_line_profile *lines)
{
	bool fold = lines->traits.whole_lines;
	rk_each (path, paths) {
		struct rk_line_profile own;
		RK_TRY(rk_error_wrap(read_hint(arena, *path, inputs, lines, &own),
				     "a hint must be a profile of the new build"));
		if (own.traits.hashed && !lines->traits.hashed)
			return rk_error_new(
				"%s has MD5 names and %s has not; give a hint with plain names",
				*path, inputs->path);
		fold |= rk_lines_numbering(&own) != rk_lines_numbering(lines);
		struct rk_lines_hint hint = {*path, {.traits.hashed = lines->traits.hashed}};
		rk_lines_merge(arena, &hint.profile, &own, 1);
		rk_push(arena, &inputs->hints, hint);
	}
	if (!fold || lines->format != RK_LINES_GCC)
		return NULL;
	rk_each (hint, &inputs->hints)
		hint->profile = rk_lines_fold(arena, &hint->profile);
	if (!lines->traits.whole_lines)
		*lines = rk_lines_fold(arena, lines);
	return NULL;
}

static struct rk_error *check_sources(const struct rk_line_side *side,
				      const struct rk_program *program, const char *build,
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
	if (program)
		rk_warn_of_sources(program->pool, side->files, side->num_files, build, sources);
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

struct rk_error *rk_carry_lines(const struct rk_carry_job *job, struct rk_profile *given,
				const struct rk_file_format *format, struct rk_lines_carry *out)
{
	if (!job->new.path && !job->new.sources)
		return rk_error_usage(
			job->old.path ? "give --old-src and --new-src, or --new BIN, or all three"
				      : "give --new-src, or --new BIN, or both");
	RK_CLEANUP(rk_binary_close) struct rk_binary old = {0}, new = {0};
	struct rk_lines_carry_inputs inputs = {.path = given->path,
					       .old = &old.program,
					       .new = job->new.path ? &new.program : NULL,
					       .min_fit_percent = job->old.min_fit_percent,
					       .options = job->options};
	RK_TRY(rk_build_sources(&job->old, &inputs.old_sources));
	RK_TRY(rk_build_sources(&job->new, &inputs.new_sources));
	bool has_old = rk_build_is_at_hand(&job->old, given);
	if (has_old)
		RK_TRY(rk_build_open_for(job->to.pool, &job->old, given, RK_WITH_DEBUG, &old));
	if (inputs.new)
		RK_TRY(rk_build_open(job->to.pool, &job->new, RK_WITH_DEBUG, &new));
	RK_TRY(has_old ? read_profiles(job, &old, format, given)
		       : read_pack(job, format, given, &inputs));
	RK_TRY(choose_gcc(&given->arena, job->to.gcc, &inputs, &given->lines));
	RK_TRY(read_hints(&given->arena, &job->hints, &inputs, &given->lines));
	RK_TRY(rk_lines_carry(&given->lines, &inputs, out));
	const char *old_path = inputs.old->path;
	RK_TRY(check_sources(&out->lines.old, inputs.old, old_path, job->old.sources));
	if (!inputs.new)
		RK_TRY(require_compiled_sources(&out->lines.old, old_path));
	return check_sources(&out->lines.new, inputs.new, job->new.path ?: old_path,
			     job->new.sources);
}
