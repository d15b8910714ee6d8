// The targets of indirect calls are part of the flow, and so were carried with it. Any other site
// takes the values of the old one at the corresponding line, scaled to its own count.
#include "carry/counters/values.h"

#include "carry/counters/sites.h"
#include "model/notes/bind.h"

// An inlined copy of memcpy's wrapper has the wrapper's line, so the innermost call counts too.
static uint64_t site_key(uint32_t watch, uint64_t line, uint64_t call_line)
{
	return rk_mix(rk_mix(watch, line), call_line);
}

static void keep_busiest(struct rk_arena *arena, struct rk_value_carry *values, uint64_t key,
			 const struct rk_watched *site)
{
	uint32_t s = rk_map_number(arena, &values->site_by_line, key);
	if (s == values->old_sites.len)
		rk_push(arena, &values->old_sites, site);
	else if (rk_site_runs(site) > rk_site_runs(values->old_sites.data[s]))
		values->old_sites.data[s] = site;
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
	uint64_t key = site_key(site->watch, line, call);
	keep_busiest(arena, values, key, site);
	keep_busiest(arena, values, rk_mix(key, insn->position.column), site);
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

// That at the same column if there is one, else the busiest of the line. NULL if there is none.
static const struct rk_watched *old_site(const struct rk_value_carry *values,
					 const struct rk_body *body, uint32_t watch, uint32_t i)
{
	const struct rk_insn *insn = &body->insns[i];
	uint64_t key = site_key(watch, rk_position_line(&insn->position),
				rk_position_line(&body->scopes[insn->scope].call));
	uint32_t s = rk_map_get(&values->site_by_line, rk_mix(key, insn->position.column));
	s = s == RK_NONE ? rk_map_get(&values->site_by_line, key) : s;
	return s == RK_NONE ? NULL : values->old_sites.data[s];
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
		     const struct rk_counts *counts, const uint64_t *blocks,
		     struct rk_counter_record *record)
{
	uint32_t f = record->function;
	const struct rk_note_function *function = &values->new->notes.functions.data[f];
	const struct rk_body *body = values->carry->new->bodies[f];
	enum rk_compiler compiler = values->new->notes.compiler;
	record->sites = rk_arena_array(arena, struct rk_watched, function->num_sites);
	for (const struct rk_note_site *noted = function->sites;
	     noted && noted < function->sites + function->num_sites; noted++) {
		struct rk_watched *site = &record->sites[record->num_sites++];
		uint32_t insn = rk_noted_insn(values->new, f, noted->op);
		*site = (struct rk_watched){noted->watch, .insn = insn};
		if (site->watch == RK_WATCH_ORDER)
			take_order(arena, values, f, site);
		else if (insn != RK_NONE && counts && site->watch == RK_WATCH_CALLEE)
			take_callees(arena, values, counts, site);
		else if (insn != RK_NONE)
			*site = rk_site_for(arena, compiler, site->watch,
					    old_site(values, body, site->watch, insn),
					    blocks[body->insns[insn].block]);
		site->insn = insn;
		rk_watched_normalize(site);
	}
	rk_sites_check(compiler, function, record);
}
