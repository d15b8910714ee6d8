// This judges a hint as carry/hints.c does, by lines in place of blocks. Each of its functions is
// compared with the carried one in runs for each call, and one with few or no carried lines shares
// the verdict on its callers.
#include "carry/lines/trust.h"

#include "base/tuned.h"

#include <math.h>

#define SUM_WEIGHT 1e13 // that a hint with the carried profile's proportions gets in the sum

struct judged {
	double lines, alike; // each line counts for its runs in a call, up to one
	double likeness;
};

static double entries(const struct rk_lines_view *view, uint32_t i)
{
	uint64_t head = view->profile->instances.data[i].head;
	return fmax((double)(head ? head : rk_first_count(view->profile, &view->order, i)), 1);
}

static struct judged compare_instance(const struct rk_lines_view *carried,
				      const struct rk_lines_view *hint, uint32_t h)
{
	RK_SCRATCH scratch = {0};
	struct judged judged = {0};
	uint32_t i = rk_view_find(carried, rk_instance_name(hint->profile, h));
	if (i == RK_NONE)
		return judged;
	rk_offset_counts old = rk_view_rows(&scratch, carried, i),
			 new = rk_view_rows(&scratch, hint, h);
	double old_calls = entries(carried, i), new_calls = entries(hint, h);
	// Every call passes through the first line, and mostly through the last.
	for (uint32_t r = 1; r + 1 < old.len; r++) {
		const struct rk_offset_count *row = rk_row_at(&new, old.data[r].offset);
		double runs = fmin((double)old.data[r].count / old_calls, 1);
		judged.lines += runs;
		judged.alike += row ? fmin(runs, GENEROSITY * (double)row->count / new_calls) : 0;
	}
	return judged;
}

static uint64_t line_key(const struct rk_line_profile *profile, const struct rk_profile_line *line)
{
	return rk_mix(rk_str_hash(rk_str(rk_instance_name(profile, line->instance))),
		      line->site.offset);
}

// By function and offset, since the two builds may have inlined different calls.
static void compare_programs(const struct rk_line_profile *carried,
			     const struct rk_line_profile *hint, struct rk_hint *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_map ids = {0};
	double *old = rk_arena_array(&scratch, double, carried->lines.len),
	       *new = rk_arena_array(&scratch, double, carried->lines.len);
	double old_weight = rk_lines_weight(carried), new_weight = 0;
	rk_each (line, &carried->lines)
		old[rk_map_number(&scratch, &ids, line_key(carried, line))] += (double)line->count;
	rk_each (line, &hint->lines) {
		uint32_t id = rk_map_get(&ids, line_key(hint, line));
		if (id != RK_NONE) {
			new[id] += (double)line->count;
			new_weight += (double)line->count;
		}
	}
	for (uint32_t id = 0; id < carried->lines.len; id++) {
		if (old[id] > 0 && new[id] > 0) {
			out->coverage += old[id] / old_weight;
			out->overlap += fmin(old[id] / old_weight, new[id] / new_weight);
		}
	}
}

static void hand_down_likeness(const struct rk_line_profile *hint, double coverage,
			       struct judged *judged)
{
	RK_SCRATCH scratch = {0};
	double *calls = rk_arena_array(&scratch, double, hint->names.text.len),
	       *alike = rk_arena_array(&scratch, double, hint->names.text.len);
	rk_each (target, &hint->targets) {
		uint32_t caller = hint->lines.data[target->line].instance;
		if (hint->instances.data[caller].name == target->name)
			continue;
		calls[target->name] += (double)target->count;
		alike[target->name] += (double)target->count * judged[caller].likeness;
	}
	for (uint32_t h = 0; h < hint->instances.len; h++) {
		const struct rk_instance *own = &hint->instances.data[h];
		double callers = own->parent != RK_NONE ? judged[own->parent].likeness
				 : calls[own->name] > 0 ? alike[own->name] / calls[own->name]
							: coverage;
		judged[h].likeness = (judged[h].alike + CALLERS_WEIGHT * callers) /
				     (judged[h].lines + CALLERS_WEIGHT);
	}
}

// An instance that is not believed stays as an empty frame for those that are inlined into it.
static void add_believed(struct rk_arena *arena, const struct rk_line_profile *hint,
			 const struct judged *judged, double say, struct rk_line_profile *sum)
{
	RK_SCRATCH scratch = {0};
	uint32_t *copy = rk_arena_ids(&scratch, hint->instances.len),
		 *lines = rk_arena_ids(&scratch, hint->lines.len);
	for (uint32_t h = 0; h < hint->instances.len; h++) {
		const struct rk_instance *own = &hint->instances.data[h];
		copy[h] = rk_lines_instance(arena, sum,
					    own->parent == RK_NONE ? RK_NONE : copy[own->parent],
					    own->site, rk_str(rk_instance_name(hint, h)));
		if (judged[h].likeness >= LINES_ALIKE)
			rk_lines_add_totals(sum, copy[h], 0,
					    rk_count_round(say * (double)own->head));
	}
	for (uint32_t l = 0; l < hint->lines.len; l++) {
		const struct rk_profile_line *line = &hint->lines.data[l];
		if (judged[line->instance].likeness >= LINES_ALIKE)
			lines[l] = rk_lines_add_line(arena, sum, copy[line->instance], line->site,
						     rk_count_round(say * (double)line->count));
	}
	rk_each (target, &hint->targets)
		if (lines[target->line] != RK_NONE)
			rk_lines_add_target(arena, sum, lines[target->line],
					    rk_str(hint->names.text.data[target->name]),
					    rk_count_round(say * (double)target->count))
				->unwritten |= target->unwritten;
}

struct rk_hint rk_trust_hint(struct rk_arena *arena, const struct rk_lines_view *carried,
			     const struct rk_lines_hint *hint, struct rk_line_profile *sum)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *profile = &hint->profile;
	struct rk_hint verdict = {.path = hint->path};
	compare_programs(carried->profile, profile, &verdict);
	if (verdict.coverage < LINES_BROAD)
		return verdict;
	struct rk_lines_view view = rk_view_of(&scratch, profile);
	struct judged *judged = rk_arena_array(&scratch, struct judged, profile->instances.len);
	for (uint32_t h = 0; h < profile->instances.len; h++) {
		judged[h] = compare_instance(carried, &view, h);
		judged[h].likeness = verdict.coverage;
	}
	for (unsigned sweep = 0; sweep < LIKENESS_SWEEPS; sweep++)
		hand_down_likeness(profile, verdict.coverage, judged);
	for (uint32_t h = 0; h < profile->instances.len; h++)
		verdict.used |= judged[h].likeness >= LINES_ALIKE;
	// Among several hints, those that are more like the old workload have more say.
	add_believed(arena, profile, judged,
		     pow(verdict.overlap, 2) * SUM_WEIGHT / rk_lines_weight(profile), sum);
	return verdict;
}
