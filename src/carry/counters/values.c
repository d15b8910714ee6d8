// The targets of indirect calls are part of the flow, and so were carried with it. Any other site
// takes the values of the old one at the corresponding line, scaled to its own count.
#include "carry/counters/values.h"

#include "model/notes/bind.h"

static uint64_t times_seen(const struct rk_watched *site)
{
	uint64_t sum = 0;
	rk_each (seen, &site->seen)
		sum = rk_count_add(sum, seen->count);
	return RK_MAX(sum, site->total);
}

// An inlined copy of memcpy's wrapper has the wrapper's line, so the innermost call counts too.
static uint64_t site_key(uint32_t watch, uint64_t line, uint64_t call_line)
{
	return rk_mix(rk_mix(watch, line), call_line);
}

static void index_site(struct rk_arena *arena, struct rk_value_carry *values,
		       const struct rk_body *body, const struct rk_watched *site)
{
	const struct rk_line_side *old = &values->carry->match.lines.old;
	const struct rk_insn *insn = &body->insns[site->insn];
	uint64_t line = rk_line_partner(old, rk_position_line(&insn->position)),
		 call = rk_line_partner(old, rk_position_line(&body->scopes[insn->scope].call));
	if (!line && !call)
		return;
	uint32_t s = rk_map_number(arena, &values->site_by_line, site_key(site->watch, line, call));
	if (s == values->old_sites.len)
		rk_push(arena, &values->old_sites, site);
	else if (times_seen(site) > times_seen(values->old_sites.data[s]))
		values->old_sites.data[s] = site;
}

struct rk_value_carry rk_value_carry_start(struct rk_arena *arena, const struct rk_carry *carry)
{
	const struct rk_counter_profile *old =
		carry->old.counters ? carry->old.counters : &(struct rk_counter_profile){0};
	struct rk_value_carry values = {
		carry, rk_noted(carry->new),
		.old_records = rk_records_by_function(arena, old, carry->old.num_functions)};
	rk_each (record, &old->records) {
		if (record->function == RK_NONE)
			continue;
		const struct rk_body *body = carry->old.functions[record->function].body;
		uint32_t *slot = rk_map_slot(arena, &values.old_by_id, record->id);
		if (body || *slot == RK_NONE)
			*slot = record->function;
		for (uint32_t s = 0; body && s < record->num_sites; s++)
			if (record->sites[s].insn != RK_NONE)
				index_site(arena, &values, body, &record->sites[s]);
	}
	return values;
}

// LLVM itself writes 0 for a callee that it does not know.
static uint64_t id_of(const struct rk_value_carry *values, uint32_t function)
{
	const struct rk_notes *notes = &values->new->notes;
	return function < notes->functions.len ? notes->functions.data[function].id : 0;
}

void rk_values_rename(const struct rk_value_carry *values, struct rk_counter_record *record)
{
	for (uint32_t s = 0; s < record->num_sites; s++) {
		struct rk_watched *site = &record->sites[s];
		bool renamed = false;
		rk_each (seen, &site->seen) {
			uint32_t old = rk_map_get(&values->old_by_id, seen->value);
			if (site->watch != RK_WATCH_CALLEE || old == RK_NONE ||
			    values->carry->match.new_function[old] == RK_NONE)
				continue;
			uint64_t id = id_of(values, values->carry->match.new_function[old]);
			renamed |= id != seen->value;
			seen->value = id;
		}
		if (renamed)
			rk_watched_normalize(site);
	}
}

static void take_callees(struct rk_arena *arena, const struct rk_value_carry *values,
			 const struct rk_counts *counts, struct rk_watched *site)
{
	rk_call_list calls = rk_calls_at(&counts->calls, site->insn);
	bool is_gcc = values->new->notes.compiler == RK_COMPILER_GCC;
	if (is_gcc)
		site->total = rk_calls_total(calls);
	rk_each (call, &calls) {
		uint64_t id = id_of(values, call->callee);
		if (id || (!is_gcc && calls.len > 1))
			rk_push(arena, &site->seen, (struct rk_seen){id, call->count});
	}
}

// The parts are rounded down, so that they never come to more than the whole.
static void take_from_line(struct rk_arena *arena, const struct rk_value_carry *values,
			   const struct rk_body *body, uint64_t count, struct rk_watched *site)
{
	const struct rk_insn *insn = &body->insns[site->insn];
	uint32_t s = rk_map_get(&values->site_by_line,
				site_key(site->watch, rk_position_line(&insn->position),
					 rk_position_line(&body->scopes[insn->scope].call)));
	const struct rk_watched *old = s == RK_NONE ? NULL : values->old_sites.data[s];
	uint64_t before = old ? times_seen(old) : 0;
	if (!before)
		return;
	site->total = old->total ? count : 0;
	rk_each (seen, &old->seen)
		rk_push(arena, &site->seen,
			(struct rk_seen){seen->value, (uint64_t)((unsigned __int128)seen->count *
								 count / before)});
}

static void take_order(struct rk_arena *arena, const struct rk_value_carry *values,
		       uint32_t function, struct rk_watched *site)
{
	uint32_t partner = values->carry->match.old_function[function];
	const struct rk_counter_record *old =
		partner == RK_NONE ? NULL : values->old_records[partner];
	struct rk_seen rank = {0};
	for (uint32_t s = 0; old && s < old->num_sites; s++)
		if (old->sites[s].watch == RK_WATCH_ORDER && old->sites[s].seen.len)
			rank = old->sites[s].seen.data[0];
	rk_push(arena, &site->seen, rank);
}

void rk_values_carry(struct rk_arena *arena, const struct rk_value_carry *values,
		     const uint64_t *blocks, struct rk_counter_record *record)
{
	uint32_t f = record->function;
	const struct rk_note_function *function = &values->new->notes.functions.data[f];
	const struct rk_body *body = values->carry->new->bodies[f];
	const struct rk_counts *counts = values->carry->flow.counts[f];
	record->sites = rk_arena_array(arena, struct rk_watched, function->num_sites);
	for (const struct rk_note_site *noted = function->sites;
	     noted && noted < function->sites + function->num_sites; noted++) {
		// gcc checks these against their blocks' counts, and takes no values but all.
		if (noted->watch == RK_WATCH_INTERVAL || noted->watch == RK_WATCH_POWER) {
			record->num_sites = 0;
			return;
		}
		if (noted->watch == RK_WATCH_AVERAGE || noted->watch == RK_WATCH_BITS)
			continue;
		struct rk_watched *site = &record->sites[record->num_sites++];
		*site = (struct rk_watched){noted->watch,
					    .insn = rk_noted_insn(values->new, f, noted->op)};
		if (site->watch == RK_WATCH_ORDER)
			take_order(arena, values, f, site);
		else if (site->insn != RK_NONE && counts && site->watch == RK_WATCH_CALLEE)
			take_callees(arena, values, counts, site);
		else if (site->insn != RK_NONE && counts)
			take_from_line(arena, values, body, blocks[body->insns[site->insn].block],
				       site);
		rk_watched_normalize(site);
	}
}
