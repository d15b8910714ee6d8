#include "model/notes/bind.h"

#include "model/notes/solve.h"

#include <math.h>

struct binding {
	const struct rk_noted_program *noted;
	struct rk_counter_profile *profile;
	struct rk_flow *flow;
	bool *ran;	     // [function]
	struct rk_map by_id; // the function of each id that ran, if there is one
};

// Sites pair by their order within each watch. gcc's notes may list none.
static void place_sites(const struct rk_noted_program *noted, struct rk_counter_record *record)
{
	const struct rk_note_function *function = &noted->notes.functions.data[record->function];
	for (uint32_t s = 0, n = 0; s < record->num_sites; s++) {
		struct rk_watched *site = &record->sites[s];
		while (n < function->num_sites && function->sites[n].watch < site->watch)
			n++;
		if (n < function->num_sites && function->sites[n].watch == site->watch)
			site->insn =
				rk_noted_insn(noted, record->function, function->sites[n++].op);
	}
}

static uint32_t function_of(const struct rk_notes *notes, const struct rk_counter_record *record)
{
	uint32_t f = rk_map_get(&notes->by_key, rk_record_key(notes->compiler, record->unit,
							      record->id, record->hash));
	return f != RK_NONE && notes->functions.data[f].num_counters == record->num_counters
		       ? f
		       : RK_NONE;
}

static void find_function(struct rk_arena *scratch, struct binding *b,
			  struct rk_counter_record *record)
{
	const struct rk_notes *notes = &b->noted->notes;
	for (uint32_t s = 0; s < record->num_sites; s++)
		record->sites[s].insn = RK_NONE;
	uint32_t f = record->function = function_of(notes, record);
	double weight = rk_record_weight(record);
	b->flow->checked += weight;
	b->flow->fitting += f != RK_NONE || record->digest ? weight : 0;
	if (f == RK_NONE)
		return;
	record->shape = rk_note_shape(&notes->functions.data[f]);
	place_sites(b->noted, record);
	b->ran[f] = weight > 0;
	if (weight > 0)
		rk_map_add(scratch, &b->by_id, record->id, f);
}

// Of the copies of an inline function, the linker kept one, which a call to any of them may reach.
static uint32_t reached(const struct binding *b, uint32_t callee)
{
	const struct rk_notes *notes = &b->noted->notes;
	if (callee >= notes->functions.len || b->ran[callee])
		return callee;
	// gcc's copies pair by their objects, so in a new build this call would not lead to that
	// one.
	if (notes->compiler == RK_COMPILER_GCC)
		return RK_NONE;
	return rk_map_get(&b->by_id, notes->functions.data[callee].id);
}

static rk_call_list calls_of(struct rk_arena *arena, const struct binding *b,
			     const struct rk_counter_record *record, const struct rk_counts *counts)
{
	const struct rk_body *body = b->flow->program->bodies[record->function];
	uint64_t *known = rk_arena_array(arena, uint64_t, body->num_insns);
	rk_call_list calls = {0};
	for (const struct rk_watched *site = record->sites;
	     site && site < record->sites + record->num_sites; site++) {
		if (site->watch != RK_WATCH_CALLEE || site->insn == RK_NONE ||
		    body->insns[site->insn].kind != RK_INSN_CALL ||
		    body->insns[site->insn].callee != RK_NONE)
			continue;
		rk_each (seen, &site->seen) {
			uint64_t count =
				RK_MIN(seen->count, counts->block[body->insns[site->insn].block] -
							    known[site->insn]);
			known[site->insn] += count;
			rk_push(arena, &calls,
				(struct rk_call){site->insn, rk_map_get(&b->by_id, seen->value),
						 count});
		}
	}
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		// A function that counted nothing was not called, whatever its callers say.
		if (insn->kind == RK_INSN_CALL &&
		    (insn->callee == RK_NONE || reached(b, insn->callee) != RK_NONE))
			rk_push(arena, &calls,
				(struct rk_call){i, reached(b, insn->callee),
						 counts->block[insn->block] - known[i]});
	}
	rk_calls_normalize(&calls);
	return calls;
}

static void count_function(void *context, struct rk_worker *worker, uint32_t item)
{
	const struct binding *b = context;
	const struct rk_counter_record *record = &b->profile->records.data[item];
	if (record->function == RK_NONE || rk_record_weight(record) <= 0)
		return;
	RK_SCRATCH scratch = {0};
	const struct rk_note_function *function = &b->noted->notes.functions.data[record->function];
	uint64_t *arcs = rk_arena_array(&scratch, uint64_t, function->num_arcs);
	rk_notes_solve(function, record->counters, arcs);
	struct rk_counts *counts =
		rk_noted_counts(&worker->arena, b->noted, record->function, arcs);
	counts->calls = calls_of(&scratch, b, record, counts);
	rk_vec_keep(&worker->arena, &counts->calls);
	b->flow->counts[record->function] = counts;
}

struct rk_error *rk_counters_require_fit(const struct rk_notes *notes,
					 const struct rk_counter_profile *profile,
					 double min_percent)
{
	if (profile->compiler != notes->compiler || profile->flags != notes->flags)
		return rk_error_new("%s comes from %s, but the notes of %s from %s; give the build "
				    "that was profiled",
				    profile->path,
				    rk_counting_name(profile->compiler, profile->flags),
				    notes->path, rk_counting_name(notes->compiler, notes->flags));
	double all = 0, fitting = 0, most = 0;
	const char *misfit = "";
	rk_each (record, &profile->records) {
		double weight = rk_record_weight(record);
		all += weight;
		if (record->digest || function_of(notes, record) != RK_NONE) {
			fitting += weight;
		} else if (weight > most) {
			most = weight;
			misfit = *record->name ? record->name : record->unit;
		}
	}
	if (all <= 0)
		return rk_error_new("%s has no counts; nothing that was instrumented ran",
				    profile->path);
	if (fitting > 0 && 100 * (fitting / all) >= min_percent)
		return NULL;
	return rk_error_new(
		"%s: only %.1f%% of its counts belong to functions of %s, and %g%% are needed; "
		"those "
		"of %s do not. Are these the very sources, compiler, flags and spelling of paths "
		"that were profiled, or are old and new swapped? --min-fit PERCENT lowers the bar",
		profile->path, floor(1000 * fitting / all) / 10, notes->path, min_percent, misfit);
}

struct rk_error *rk_flow_bind_counters(struct rk_program *program,
				       const struct rk_counter_profile *profile,
				       struct rk_flow *out)
{
	const struct rk_noted_program *noted = rk_noted(program);
	const struct rk_notes *notes = &noted->notes;
	RK_TRY(rk_counters_require_fit(notes, profile, 0));
	RK_SCRATCH scratch = {0};
	struct rk_arena *arena = &rk_pool_caller(program->pool)->arena;
	*out = rk_flow_new(program);
	struct binding b = {noted, rk_arena_new(arena, struct rk_counter_profile), out,
			    .ran = rk_arena_array(&scratch, bool, notes->functions.len)};
	RK_TRY(rk_counters_add(arena, b.profile, profile, 1));
	out->counters = b.profile;
	rk_each (record, &b.profile->records)
		find_function(&scratch, &b, record);
	rk_pool_run(program->pool, "solving counters", b.profile->records.len, count_function, &b);
	return NULL;
}

const struct rk_counter_record **rk_records_by_function(struct rk_arena *arena,
							const struct rk_counter_profile *profile,
							uint32_t num_functions)
{
	const struct rk_counter_record **records =
		rk_arena_array(arena, const struct rk_counter_record *, num_functions);
	rk_each (record, &profile->records)
		if (record->function != RK_NONE)
			records[record->function] = record;
	return records;
}
