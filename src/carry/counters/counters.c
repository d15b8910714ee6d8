// Each new function gets a record in one of three ways:
//
//	copied	 Its code, its graph and the places of its counters are all as they were.
//	derived	 Its inferred counts are made to conserve flow exactly, and its counters read off.
//		 One that never ran before and that nothing calls now gets zeros: it is cold.
//	none	 Nothing is known of it. A compiler treats it as if there were no profile.
#include "carry/counters/counters.h"

#include "carry/counters/values.h"
#include "formats/gcc/names.h"
#include "infer/conserve.h"
#include "model/notes/solve.h"

struct job {
	struct rk_value_carry values;
	struct rk_counter_record *records; // [function]
	bool *known, *broken;		   // [function]
};

static const struct rk_counter_record *unchanged_record(const struct job *job, uint32_t f,
							uint64_t shape)
{
	uint32_t twin = rk_match_twin(&job->values.carry->match, f);
	if (twin == RK_NONE)
		return NULL;
	const struct rk_counter_record *old = job->values.old_records[twin];
	const struct rk_note_function *function = &job->values.new->notes.functions.data[f];
	return old && old->shape == shape && old->num_counters == function->num_counters ? old
											 : NULL;
}

// Of the copies of a function, the linker keeps one. That one has the counts, even of the calls
// that name another.
static const struct rk_counts *counts_of(const struct job *job, uint32_t f)
{
	const struct rk_carry *carry = job->values.carry;
	uint32_t partner = carry->match.old_function[f],
		 kept = rk_map_get(&job->values.old_by_id,
				   job->values.new->notes.functions.data[f].id);
	bool idle = partner != RK_NONE && !carry->old.functions[partner].counts &&
		    kept != RK_NONE && carry->old.functions[kept].counts &&
		    carry->match.new_function[kept] != RK_NONE;
	return idle ? NULL : carry->flow.counts[f];
}

// Returns whether the counters solve.
static bool derive(struct rk_arena *arena, const struct job *job, struct rk_counter_record *record)
{
	RK_SCRATCH scratch = {0};
	const struct rk_noted_program *new = job->values.new;
	const struct rk_note_function *function = &new->notes.functions.data[record->function];
	const struct rk_counts *counts = counts_of(job, record->function);
	uint64_t *arcs = counts ? rk_noted_arcs(&scratch, new, record->function, counts)
				: rk_arena_array(&scratch, uint64_t, function->num_arcs);
	rk_notes_conserve(function, arcs);
	record->counters = rk_notes_read_off(arena, function, arcs);
	rk_values_carry(arena, &job->values, counts,
			rk_notes_block_counts(&scratch, function, arcs), record);
	return rk_notes_solve(function, record->counters, arcs) != RK_CLAMPED;
}

static void make_record(void *context, struct rk_worker *worker, uint32_t f)
{
	struct job *job = context;
	const struct rk_carry *carry = job->values.carry;
	const struct rk_notes *notes = &job->values.new->notes;
	const struct rk_note_function *function = &notes->functions.data[f];
	struct rk_counter_record *record = &job->records[f];
	*record = (struct rk_counter_record){notes->units.data[function->unit].key,
					     function->name,
					     function->id,
					     function->hash,
					     function->num_counters,
					     .function = f,
					     .shape = rk_note_shape(function)};
	const struct rk_counter_record *old = unchanged_record(job, f, record->shape);
	uint32_t partner = carry->match.old_function[f];
	job->known[f] = old || counts_of(job, f) ||
			(partner != RK_NONE && job->values.old_records[partner]);
	const struct rk_counter_record *summarized = old
							     ?: partner == RK_NONE
								? NULL
								: job->values.old_records[partner];
	if (summarized) {
		record->runs = summarized->runs;
		record->largest = summarized->largest;
	}
	if (!old) {
		job->broken[f] = !derive(&worker->arena, job, record);
		return;
	}
	struct rk_counter_record copy = rk_record_copy(&worker->arena, old);
	record->counters = copy.counters;
	record->sites = copy.sites;
	record->num_sites = copy.num_sites;
	rk_values_rename(&job->values, record);
}

static uint64_t place_of(const struct rk_note_function *function)
{
	return rk_pair(function->unit, function->scopes[0].declared.file);
}

// clang's front end warns of a source file none of whose functions has a record.
static void cover_every_file(const struct job *job)
{
	RK_SCRATCH scratch = {0};
	const struct rk_notes *notes = &job->values.new->notes;
	struct rk_map covered = {0};
	for (uint32_t f = 0; f < notes->functions.len; f++)
		if (job->known[f])
			rk_map_add(&scratch, &covered, place_of(&notes->functions.data[f]), f);
	for (uint32_t f = 0; f < notes->functions.len; f++)
		job->known[f] |=
			rk_map_get(&covered, place_of(&notes->functions.data[f])) == RK_NONE;
}

// LLVM finds records by name, and warns if it finds only another copy's. One that had no record
// before is left as it was, since zeros would make it cold.
static void list_known(struct rk_arena *arena, const struct job *job,
		       struct rk_counter_profile *out)
{
	RK_SCRATCH scratch = {0};
	const struct rk_notes *notes = &job->values.new->notes;
	struct rk_map named = {0};
	for (uint32_t f = 0; notes->compiler == RK_COMPILER_LLVM && f < notes->functions.len; f++)
		if (job->known[f])
			rk_map_add(&scratch, &named, job->records[f].id, f);
	for (uint32_t f = 0; f < notes->functions.len; f++)
		if (job->known[f] || (job->values.carry->match.old_function[f] == RK_NONE &&
				      rk_map_get(&named, job->records[f].id) != RK_NONE))
			rk_push(arena, &out->records, job->records[f]);
}

// What neither build compiles is some library's, which is built apart and may still want it.
static void keep_strangers(struct rk_arena *arena, const struct job *job,
			   struct rk_counter_profile *out)
{
	const struct rk_counter_profile *old = job->values.carry->old.counters;
	if (!old || old->compiler != RK_COMPILER_LLVM || out->compiler != old->compiler ||
	    out->flags != old->flags)
		return;
	rk_each (record, &old->records)
		if (rk_map_get(&job->values.old_by_id, record->id) == RK_NONE &&
		    rk_map_get(&job->values.new->by_id, record->id) == RK_NONE)
			rk_push(arena, &out->records, *record);
}

struct rk_error *rk_carry_counters(struct rk_carry *carry)
{
	RK_SCRATCH scratch = {0};
	struct rk_arena *arena = rk_match_arena(&carry->match);
	const struct rk_notes *notes = &rk_noted(carry->new)->notes;
	uint32_t count = notes->functions.len;
	struct job job = {rk_value_carry_start(&scratch, carry),
			  rk_arena_array(&scratch, struct rk_counter_record, count),
			  rk_arena_array(&scratch, bool, count),
			  .broken = rk_arena_array(&scratch, bool, count)};
	rk_pool_run(carry->new->pool, "deriving counters", count, make_record, &job);
	for (uint32_t f = 0; f < count; f++)
		if (job.broken[f])
			return rk_error_new(
				"the counters derived for %s in %s do not solve, so "
				"nothing was written; its notes may be damaged",
				notes->functions.data[f].symbol,
				notes->units.data[notes->functions.data[f].unit].source);
	struct rk_counter_profile *out = rk_arena_new(arena, struct rk_counter_profile);
	*out = (struct rk_counter_profile){
		notes->path, notes->compiler, notes->flags, notes->version,
		.runs = carry->old.counters ? carry->old.counters->runs : 1};
	if (notes->compiler == RK_COMPILER_LLVM && !(notes->flags & RK_COUNTING_IR))
		cover_every_file(&job);
	list_known(arena, &job, out);
	keep_strangers(arena, &job, out);
	if (carry->old.counters && notes->compiler == RK_COMPILER_GCC)
		rk_gcda_keep_borrowed(arena, carry->old.counters, notes, out);
	rk_gcda_add_other_keys(arena, notes, out);
	carry->flow.counters = out;
	return NULL;
}

void rk_counters_as_is(const struct rk_carry *carry, double *weight)
{
	const struct rk_notes *notes = &rk_noted(carry->new)->notes;
	rk_each (record, &carry->old.counters->records) {
		uint32_t f = rk_map_get(&notes->by_key, rk_record_key(notes->compiler, record->unit,
								      record->id, record->hash));
		if (record->function != RK_NONE && f != RK_NONE &&
		    record->shape == rk_note_shape(&notes->functions.data[f]))
			weight[record->function] = carry->old.functions[record->function].weight;
	}
}
