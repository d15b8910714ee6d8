#include "ops/carry.h"

#include "binary/name.h"
#include "carry/counters/counters.h"
#include "carry/counting.h"
#include "carry/lines/explain.h"
#include "carry/orders.h"
#include "carry/thin.h"
#include "compile/commands.h"
#include "infer/repair.h"
#include "ops/carry_lines.h"
#include "ops/counters.h"
#include "ops/increments.h"
#include "ops/load.h"

#include <stdlib.h>
#include <unistd.h>

static struct rk_arena *arena_of(const struct rk_carried *carried)
{
	return &rk_pool_caller(carried->job->to.pool)->arena;
}

static struct rk_error *require_lone_pack(const struct rk_carry_job *job,
					  const struct rk_profile *first)
{
	if (first->model != RK_MODEL_SNAPSHOT)
		return rk_error_usage("%s is required, since %s is %s and not a pack",
				      first->model == RK_MODEL_COUNTERS ? "--old-build DIR"
									: "--old BIN",
				      first->path, rk_profile_noun(first));
	if (job->profiles.len > 1)
		return rk_error_usage("without --old, give one pack alone; carry each input, then "
				      "merge the results");
	if (job->old.sources || job->old.debug.file)
		return rk_error_usage("%s is a pack, which holds the old build; leave out "
				      "--old-src, --old-debug and --old-rev",
				      first->path);
	if (job->options.disabled[RK_STAGE_REPAIR])
		return rk_error_usage(
			"a pack is repaired when it is made, so that stage cannot be disabled");
	return NULL;
}

struct rk_error *rk_carry_check(const struct rk_carry_job *job, const struct rk_profile *first)
{
	if (!job->old.path)
		return require_lone_pack(job, first);
	rk_each (path, &job->profiles)
		if (strcmp(*path, "-") != 0 && access(*path, R_OK) != 0)
			return rk_error_errno("%s", *path);
	struct rk_tree sources;
	RK_TRY(rk_build_sources(&job->old, &sources));
	return access(job->old.path, R_OK) == 0 ? NULL : rk_error_errno("%s", job->old.path);
}

void rk_warn_of_pack(const struct rk_carry_job *job, const char *path, bool has_sources)
{
	if (has_sources && !job->new.sources)
		rk_warn(job->to.pool,
			"%s holds sources, but without --new-src they were not compared", path);
	if (!has_sources && job->new.sources)
		rk_warn(job->to.pool, "%s was packed without --src, so sources were not compared",
			path);
}

static struct rk_error *take_pack(const struct rk_carry_job *job, const struct rk_profile *pack,
				  struct rk_snapshot *out)
{
	RK_TRY(rk_pack_snapshot(pack, rk_build_name(&job->new), out));
	rk_warn_of_pack(job, pack->path, out->has_sources);
	// Sources are compared only if both builds have them.
	if (!job->new.sources)
		rk_snapshot_drop_sources(out);
	return NULL;
}

// Only the snapshot outlasts this, so the old binary's memory is free again for the new one.
static struct rk_error *read_old_build(struct rk_carried *carried, bool repair,
				       struct rk_bound_order *order)
{
	const struct rk_carry_job *job = carried->job;
	struct rk_flow flow;
	if (job->old.notes) {
		RK_TRY(rk_flow_of_notes(
			job->to.pool, &job->old,
			rk_addends_of(arena_of(carried), &job->profiles, &carried->given), &flow));
		return rk_snapshot_of(&flow, &job->old, repair, &carried->blocks.old);
	}
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_build_open_for(job->to.pool, &job->old, &carried->given, RK_WITH_DEBUG, &binary));
	RK_TRY(order ? rk_order_bind(&carried->given, &binary, job->old.min_fit_percent, order,
				     &flow)
		     : rk_flow_load(&binary, &job->profiles, &carried->given,
				    job->old.min_fit_percent, &flow));
	return rk_snapshot_of(&flow, &job->old, repair, &carried->blocks.old);
}

static struct rk_error *open_new_build(struct rk_carried *carried)
{
	const struct rk_carry_job *job = carried->job;
	struct rk_carry *carry = &carried->blocks;
	if (carry->old.counters)
		return rk_build_notes(job->to.pool, &job->new, carry->old.counters, &carry->new);
	carry->new = &carried->binary.program;
	return rk_build_open(job->to.pool, &job->new, RK_WITH_DEBUG, &carried->binary);
}

static struct rk_error *load_hints(struct rk_carried *carried)
{
	struct rk_carry *carry = &carried->blocks;
	double min_fit = carried->job->new.min_fit_percent;
	rk_each (path, &carried->job->hints) {
		struct rk_hint hint = {.path = *path};
		rk_addends inputs = rk_addends_of(arena_of(carried), &(rk_names){path, 1, 1}, NULL);
		RK_TRY(rk_error_wrap(
			carry->old.counters
				? rk_flow_add_counters(carry->new, inputs, min_fit, &hint.flow)
				: rk_flow_add_up(&carried->binary, inputs, min_fit, &hint.flow),
			"a hint must be a profile of the new build"));
		rk_repair(&hint.flow);
		rk_push(arena_of(carried), &carry->hints, hint);
	}
	return NULL;
}

struct rk_error *rk_carried_count(struct rk_carried *carried)
{
	struct rk_carry *carry = &carried->blocks;
	carried->lines = &carry->match.lines;
	RK_TRY(rk_carry_count(carry));
	return carry->old.counters ? rk_carry_counters(carry) : NULL;
}

// A source that is still there but has no notes was more likely missed than taken out of the build.
static void warn_of_uncompiled(const struct rk_carried *carried)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_map *lines = carried->lines;
	const struct rk_build *new = &carried->job->new;
	for (uint32_t file = 0; new->sources &&file < lines->old.num_files; file++) {
		const char *name = lines->old.files[file].relative;
		if (name && rk_is_source_name(name) && lines->new_file[file] == RK_NONE &&
		    rk_is_file(rk_path_join(&scratch, new->sources, name)))
			rk_warn(carried->job->to.pool,
				"%s ran and still exists, but %s does not compile it, so its "
				"counts are lost; does that list the whole build?",
				name, new->notes);
	}
}

void rk_warn_of_new_build(const struct rk_carried *carried)
{
	const struct rk_carry *carry = &carried->blocks;
	const struct rk_line_side *new = &carried->lines->new;
	if (carry->old.counters)
		warn_of_uncompiled(carried);
	struct rk_debug_gaps gaps = rk_program_gaps(carry->new);
	rk_warn_of_debug(carry->new->pool, &gaps, new->num_files, carry->new->path);
	rk_warn_of_sources(carry->new->pool, new->files, new->num_files, carry->new->path,
			   carry->old.has_sources ? carried->job->new.sources : NULL);
}

struct rk_error *rk_carried_finish(struct rk_carried *carried)
{
	carried->profile =
		(struct rk_profile){.model = RK_MODEL_FLOW, .flow = carried->blocks.flow};
	carried->profile.flow.checked = carried->profile.flow.fitting =
		1; // it was made for this build
	return rk_carry_summary(arena_of(carried), &carried->blocks, &carried->summary);
}

// `order` is NULL unless the profile is one.
static struct rk_error *carry_blocks(struct rk_carried *carried, struct rk_bound_order *order)
{
	const struct rk_carry_job *job = carried->job;
	struct rk_pool *pool = job->to.pool;
	struct rk_carry *carry = &carried->blocks;
	struct rk_match_options options = job->options;
	// Made-up counts need no repair, and teach nothing about the program's branches.
	if (order)
		options.disabled[RK_STAGE_LEARNING] = options.disabled[RK_STAGE_REPAIR] = true;
	bool repair = !options.disabled[RK_STAGE_REPAIR];
	struct rk_tree sources;
	if (!job->to.reads_counters_off)
		RK_TRY(rk_build_require_for(&job->new, &carried->given));
	RK_TRY(rk_build_sources(&job->new, &sources));
	if (rk_build_is_at_hand(&job->old, &carried->given))
		RK_TRY(read_old_build(carried, repair, order));
	else
		RK_TRY(take_pack(job, &carried->given, &carry->old));
	rk_carry_thicken(pool, carry, repair);
	if (!carry->old.has_sources)
		sources = (struct rk_tree){0};
	RK_TRY(open_new_build(carried));
	struct rk_counter_tables tables;
	if (job->to.reads_counters_off)
		RK_TRY(rk_increments_open(&carried->binary, job->to.format, &tables));
	RK_TRY(load_hints(carried));
	RK_TRY(rk_match_builds(&carry->old, carry->new, &sources, &options, &carry->match));
	RK_TRY(rk_carried_count(carried));
	if (job->to.reads_counters_off)
		RK_TRY(rk_increments_count(&job->new, &tables, carry));
	rk_warn_of_snapshot(pool, &carry->old, &job->old);
	rk_warn_of_new_build(carried);
	return NULL;
}

static struct rk_error *carry_order(struct rk_carried *carried)
{
	if (carried->job->profiles.len > 1)
		return rk_error_usage("%s has no counts to add others to; carry it alone",
				      carried->given.path);
	struct rk_bound_order order;
	RK_TRY(carry_blocks(carried, &order));
	carried->profile =
		(struct rk_profile){.format = carried->given.format, .model = order.model};
	return rk_order_move(arena_of(carried), &order, &carried->blocks, &carried->profile.order,
			     &carried->summary);
}

struct rk_error *rk_carry_run(const struct rk_carry_job *job, struct rk_profile *first,
			      struct rk_carried *out)
{
	*out = (struct rk_carried){.job = job};
	RK_TRY(rk_addend_read(&(struct rk_addend){job->profiles.data[0], .opened = first},
			      &out->given));
	if (out->given.model == RK_MODEL_VALUES)
		return rk_profile_refusal(&out->given);
	RK_TRY(rk_build_require_kind(&job->old, &out->given));
	if (!job->to.reads_counters_off || rk_profile_counters(&out->given))
		RK_TRY(rk_build_require_kind(&job->new, &out->given));
	if (job->to.format == &rk_raw)
		return rk_error_usage("a carried profile was not recorded, so it cannot be raw");
	if (!rk_build_is_at_hand(&job->old, &out->given))
		RK_TRY(require_lone_pack(job, &out->given));
	const struct rk_file_format *format;
	RK_TRY(rk_result_format(&job->to, &out->given, &format));
	if (rk_profile_is_order(&out->given))
		return carry_order(out);
	if (out->given.model == RK_MODEL_LINES ||
	    (format->model == RK_MODEL_LINES && !job->new.path)) {
		RK_TRY(rk_carry_lines(job, &out->given, format, &out->by_lines));
		out->profile = (struct rk_profile){.model = RK_MODEL_LINES,
						   .lines = out->by_lines.profile};
		out->summary = out->by_lines.summary;
		out->lines = &out->by_lines.lines;
		return NULL;
	}
	RK_TRY(carry_blocks(out, NULL));
	return rk_carried_finish(out);
}

struct rk_error *rk_carried_require_some(const struct rk_carried *carried)
{
	const struct rk_carry_job *job = carried->job;
	if (rk_summary_carried_percent(&carried->summary) > 0)
		return NULL;
	return rk_error_new("nothing in %s matches %s%s; is that the same program?",
			    job->profiles.data[0],
			    rk_build_name(&job->new) ? "code of " : "the new sources",
			    rk_build_name(&job->new) ?: "");
}

void rk_carried_close(struct rk_carried *carried)
{
	rk_each (module, &carried->modules) {
		rk_carried_close(*module);
		free(*module);
	}
	rk_profile_close(&carried->profile);
	rk_profile_close(&carried->given);
	rk_binary_close(&carried->binary);
}

rk_line_pairs rk_carried_lines(struct rk_carried *carried, const struct rk_function_fate *fate)
{
	const struct rk_carry *carry = &carried->blocks;
	return carried->summary.model == RK_MODEL_LINES
		       ? rk_lines_pairs(arena_of(carried), &carried->by_lines, fate)
		       : rk_carry_line_pairs(arena_of(carried), carry, fate->function,
					     carry->match.new_function[fate->function]);
}

struct rk_error *rk_carried_explain(struct rk_carried *carried, const char *name,
				    rk_explanations *out)
{
	if (carried->summary.model != RK_MODEL_LINES)
		return rk_carry_explain(arena_of(carried), &carried->blocks, name, out);
	*out = (rk_explanations){0};
	rk_each (fate, &carried->summary.functions)
		if (rk_name_answers_to(fate->name, 0, name) ||
		    rk_name_answers_to(fate->new_name, 0, name))
			rk_push(arena_of(carried), out,
				(struct rk_explanation){rk_carried_lines(carried, fate),
							.fate = fate});
	return out->len ? NULL
			: rk_error_new("%s has no counts for a function '%s'; 'rekindle show' "
				       "lists those that it has",
				       carried->job->profiles.data[0], name);
}
