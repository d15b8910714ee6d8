// Gives a carried profile the lines, call targets and functions that only a hint has counts for.
// A hint has the wrong weights, so each line that it adds is scaled by the carried lines nearby
// that ran about as often in the hint:
//
//					carried	hint
//	for (i = 0; i < n; i++) {	10000	100
//		if (is_small(i))	-	100	gets 10000
//			shortcut(i);	-	 90	gets 9000, and so does shortcut
//	}
//	report();			-	  1	gets 1, by the line below
//	return sum;			    1	  1
//
// What is inlined at such a line comes with it. A function without carried counts is scaled to the
// calls that it then gets.
#include "carry/lines/steps.h"

#include "base/tuned.h"
#include "binary/program.h"

#include <math.h>
#include <stdlib.h>

struct filling {
	struct rk_arena *arena;
	struct rk_line_profile *profile;
	const struct rk_lines_view *carried;
	struct rk_lines_view hint;
	bool *is_new;	     // [hint's name] neither the old binary nor the profile has it
	double *calls;	     // [hint's name] from carried functions, as scaled
	uint32_t *same_call; // [carried instance] the hint's with the same inline stack, or RK_NONE
	struct rk_map counted;	  // by name and offset, the lines that some carried copy has
	double log_scale, scaled; // summed over the carried functions that the hint ran
};

// One function's rows in the two profiles.
struct pairing {
	rk_offset_counts carried, hint;
};

static double hinted_at(const struct pairing *p, uint32_t offset)
{
	const struct rk_offset_count *row = rk_row_at(&p->hint, offset);
	return row ? (double)row->count : 0;
}

struct vote {
	double scale, say;
};

static int compare_votes(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;
	return a->scale != b->scale ? RK_COMPARE(a->scale, b->scale) : RK_COMPARE(a->say, b->say);
}

// The weighted median of the carried lines' scales, or negative if the hint says nothing. Its zero
// counts only if it ran the carried line above, or the old workload did not either.
static double scale_at(const struct pairing *p, uint32_t offset)
{
	uint32_t at = rk_row_from(&p->carried, offset);
	double runs = hinted_at(p, offset);
	const struct rk_offset_count *own = rk_row_at(&p->carried, offset);
	if (own)
		return runs > 0 ? (double)own->count / runs : -1;
	if (runs <= 0) {
		const struct rk_offset_count *above = &p->carried.data[at ? at - 1 : 0];
		return !above->count || hinted_at(p, above->offset) > 0 ? 0 : -1;
	}
	struct vote votes[2 * NEIGHBOUR_LINES];
	uint32_t count = 0;
	double total = 0;
	for (uint32_t r = at - RK_MIN(at, NEIGHBOUR_LINES);
	     r < RK_MIN(at + NEIGHBOUR_LINES, p->carried.len); r++) {
		const struct rk_offset_count *row = &p->carried.data[r];
		double there = hinted_at(p, row->offset);
		if (there <= 0)
			continue;
		double say = fmin(runs / there, pow(there / runs, RARER_POWER)) /
			     rk_distance(row->offset, offset);
		votes[count++] = (struct vote){(double)row->count / there, say};
		total += say;
	}
	qsort(votes, count, sizeof(*votes), compare_votes);
	double below = 0;
	for (uint32_t k = 0; k < count; k++) {
		below += votes[k].say;
		if (2 * below >= total)
			return votes[k].scale;
	}
	return -1;
}

static uint64_t scaled(uint64_t count, double scale)
{
	return rk_count_round((double)count * scale);
}

static void add_call(struct filling *f, uint32_t line, const struct rk_line_target *target,
		     double scale)
{
	f->calls[target->name] += (double)target->count * scale;
	if (!target->unwritten && scaled(target->count, scale))
		rk_lines_add_target(f->arena, f->profile, line,
				    rk_str(f->hint.profile->names.text.data[target->name]),
				    scaled(target->count, scale));
}

static void add_line(struct filling *f, uint32_t instance, uint32_t l, double scale)
{
	const struct rk_line_profile *hint = f->hint.profile;
	uint32_t line = rk_lines_add_line(f->arena, f->profile, instance, hint->lines.data[l].site,
					  scaled(hint->lines.data[l].count, scale));
	rk_each_member (t, &f->hint.order.targets, l)
		add_call(f, line, &hint->targets.data[*t], scale);
}

static void add_instance(struct filling *f, uint32_t parent, uint32_t h, double scale)
{
	const struct rk_instance *own = &f->hint.profile->instances.data[h];
	if (!rk_count_round(f->hint.weights[h] * scale))
		return;
	uint32_t copy = rk_lines_instance(f->arena, f->profile, parent, own->site,
					  rk_str(rk_instance_name(f->hint.profile, h)));
	rk_lines_add_totals(f->profile, copy, 0, scaled(own->head, scale));
	rk_each_member (l, &f->hint.order.lines, h)
		add_line(f, copy, *l, scale);
	rk_each_member (child, &f->hint.order.children, h)
		add_instance(f, copy, *child, scale);
}

// The old profile knows best how often a carried line calls an old function. If the line makes one
// call, the new targets take their share from the old ones.
static void add_new_targets(struct filling *f, uint32_t instance, uint32_t l, double scale)
{
	const struct rk_line_profile *hint = f->hint.profile;
	const struct rk_profile_line *own = &hint->lines.data[l];
	double all = 0, taken = 0;
	uint32_t line = RK_NONE, known = f->profile->lines.len;
	rk_each_member (t, &f->hint.order.targets, l) {
		const struct rk_line_target *target = &hint->targets.data[*t];
		all += target->unwritten ? 0 : (double)target->count;
		if (!f->is_new[target->name])
			continue;
		line = rk_lines_line(f->arena, f->profile, instance, own->site);
		add_call(f, line, target, scale);
		taken += target->unwritten ? 0 : (double)target->count;
	}
	if (line == known) {
		f->profile->lines.data[line].count = scaled(own->count, scale);
	} else if (taken > 0 && line < f->carried->num_lines &&
		   round(all / (double)own->count) <= 1) {
		rk_each_member (t, &f->carried->order.targets, line)
			f->profile->targets.data[*t].count =
				scaled(f->profile->targets.data[*t].count, 1 - taken / all);
	}
}

static void note_scale(struct filling *f, const struct pairing *p)
{
	double carried = 0, hinted = 0;
	rk_each (row, &p->carried) {
		carried += (double)row->count;
		hinted += hinted_at(p, row->offset);
	}
	if (carried > 0 && hinted > 0) {
		f->log_scale += log(carried / hinted);
		f->scaled++;
	}
}

// A copy at another call may have other lines only because its arguments differ. So it gives just
// those that no carried copy has.
static bool is_open(const struct filling *f, const struct pairing *p, uint32_t i, uint32_t offset)
{
	return !rk_row_at(&p->carried, offset) &&
	       (f->same_call[i] != RK_NONE ||
		rk_map_get(&f->counted, rk_pair(f->profile->instances.data[i].name, offset)) ==
			RK_NONE);
}

static void fill_instance(struct filling *f, uint32_t i, uint32_t h)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *hint = f->hint.profile;
	struct pairing p = {rk_view_rows(&scratch, f->carried, i),
			    rk_view_rows(&scratch, &f->hint, h)};
	if (!p.carried.len)
		return;
	note_scale(f, &p);
	rk_each_member (l, &f->hint.order.lines, h) {
		uint32_t offset = hint->lines.data[*l].site.offset;
		double scale = scale_at(&p, offset);
		if (scale >= 0 && is_open(f, &p, i, offset))
			add_line(f, i, *l, scale);
		else if (scale > 0 && rk_row_at(&p.carried, offset))
			add_new_targets(f, i, *l, scale);
	}
	rk_each_member (child, &f->hint.order.children, h) {
		const struct rk_instance *own = &hint->instances.data[*child];
		if (f->is_new[own->name] || is_open(f, &p, i, own->site.offset))
			add_instance(f, i, *child, fmax(scale_at(&p, own->site.offset), 0));
	}
}

// Each function's scale is the calls that it gets, over those in the hint. Calls of itself are left
// out of both.
static void add_functions(struct filling *f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *hint = f->hint.profile;
	uint32_t num_names = hint->names.text.len,
		 *owner = rk_arena_ids(&scratch, hint->instances.len); // its function's name
	double *scale = rk_arena_array(&scratch, double, num_names),
	       *seen = rk_arena_array(&scratch, double, num_names),
	       *calls = rk_arena_array(&scratch, double, num_names);
	rk_ids missing = {0};
	for (uint32_t h = 0; h < hint->instances.len; h++) {
		const struct rk_instance *own = &hint->instances.data[h];
		owner[h] = own->parent == RK_NONE ? own->name : owner[own->parent];
		if (own->parent == RK_NONE &&
		    rk_view_find(f->carried, rk_instance_name(hint, h)) == RK_NONE)
			rk_push(&scratch, &missing, h);
	}
	rk_each (target, &hint->targets)
		if (owner[hint->lines.data[target->line].instance] != target->name)
			seen[target->name] += (double)target->count;
	double uncalled = f->scaled > 0 ? UNCALLED_SCALE * exp(f->log_scale / f->scaled) : 0;
	for (unsigned sweep = 0; missing.len && sweep < SCALE_SWEEPS; sweep++) {
		memcpy(calls, f->calls, num_names * sizeof(*calls));
		rk_each (target, &hint->targets) {
			uint32_t caller = owner[hint->lines.data[target->line].instance];
			if (caller != target->name)
				calls[target->name] += (double)target->count * scale[caller];
		}
		rk_each (h, &missing) {
			uint32_t name = owner[*h];
			scale[name] = seen[name] > 0	? calls[name] / seen[name]
				      : f->is_new[name] ? uncalled
							: 0;
		}
	}
	rk_each (h, &missing)
		add_instance(f, RK_NONE, *h, scale[owner[*h]]);
}

static bool *find_new_names(struct rk_arena *arena, const struct filling *f,
			    const struct rk_program *old)
{
	RK_SCRATCH scratch = {0};
	struct rk_map known = {0};
	for (uint32_t function = 0; function < rk_num_functions(old); function++)
		rk_map_number(&scratch, &known,
			      rk_lines_name_hash(
				      rk_lines_name_of(rk_program_function(old, function)->name)));
	// The targets of a profile include functions of libraries.
	rk_each (name, &f->profile->names.text)
		rk_map_number(&scratch, &known, rk_lines_name_hash(rk_str(*name)));
	const struct rk_strings *names = &f->hint.profile->names;
	bool *is_new = rk_arena_array(arena, bool, names->text.len);
	for (uint32_t n = 0; n < names->text.len; n++)
		is_new[n] = rk_map_get(&known, rk_lines_name_hash(rk_str(names->text.data[n]))) ==
			    RK_NONE;
	return is_new;
}

static uint64_t call_key(const struct rk_line_profile *profile, uint32_t i, uint32_t parent)
{
	return rk_mix(rk_str_hash(rk_str(rk_instance_name(profile, i))),
		      rk_pair(parent, profile->instances.data[i].site.offset));
}

static void pair_copies(struct rk_arena *arena, struct filling *f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *hint = f->hint.profile;
	struct rk_map by_call = {0};
	for (uint32_t h = 0; h < hint->instances.len; h++)
		rk_map_add(&scratch, &by_call, call_key(hint, h, hint->instances.data[h].parent),
			   h);
	f->same_call = rk_arena_ids(arena, f->carried->num_instances);
	for (uint32_t i = 0; i < f->carried->num_instances; i++) {
		struct rk_instance own = f->profile->instances.data[i];
		uint32_t parent = own.parent == RK_NONE ? RK_NONE : f->same_call[own.parent];
		if (own.parent == RK_NONE || parent != RK_NONE)
			f->same_call[i] = rk_map_get(&by_call, call_key(f->profile, i, parent));
		rk_offset_counts rows = rk_view_rows(&scratch, f->carried, i);
		rk_each (row, &rows)
			rk_map_number(arena, &f->counted, rk_pair(own.name, row->offset));
	}
}

// Totals grow with the added lines, at the rate of the carried ones.
static void add_totals(const struct filling *f)
{
	RK_SCRATCH scratch = {0};
	double total = 0, weight = 0;
	rk_each (function, &f->carried->order.functions) {
		total += (double)f->profile->instances.data[*function].total;
		weight += f->carried->weights[*function];
	}
	const double *now = rk_lines_weights(&scratch, f->profile);
	for (uint32_t i = 0; weight > 0 && i < f->profile->instances.len; i++) {
		double before = i < f->carried->num_instances ? f->carried->weights[i] : 0;
		rk_lines_add_totals(f->profile, i,
				    rk_count_round((now[i] - before) * total / weight), 0);
	}
}

void rk_fill_from_hint(struct rk_arena *arena, const struct rk_lines_view *carried,
		       const struct rk_line_profile *hint, const struct rk_program *old,
		       struct rk_line_profile *profile)
{
	RK_SCRATCH scratch = {0};
	struct filling f = {arena, profile, carried, rk_view_of(&scratch, hint),
			    .calls = rk_arena_array(&scratch, double, hint->names.text.len)};
	f.is_new = find_new_names(&scratch, &f, old);
	pair_copies(&scratch, &f);
	for (uint32_t i = 0; i < carried->num_instances; i++) {
		uint32_t h = f.same_call[i] != RK_NONE
				     ? f.same_call[i]
				     : rk_view_find(&f.hint, rk_instance_name(profile, i));
		if (h != RK_NONE && f.hint.weights[h] > 0)
			fill_instance(&f, i, h);
	}
	add_functions(&f);
	add_totals(&f);
}
