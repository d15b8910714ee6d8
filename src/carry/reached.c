// What the old profile says about how functions were reached, beyond their counts.
#include "carry/steps.h"

#include "base/tuned.h"

#include <math.h>

// A profiler that could not see into a function did not see its calls either. What it calls may
// have run, and may have been just as hard to see into.
void rk_mark_blind(struct rk_carry *carry)
{
	for (uint32_t old = 0; old < carry->old.num_functions; old++) {
		uint32_t f = carry->match.new_function[old];
		const struct rk_counts *counts = carry->old.functions[old].counts;
		if (!counts || !counts->opaque || f == RK_NONE || !carry->new->bodies[f])
			continue;
		carry->demand[f].blind = true;
		for (uint32_t i = 0; i < carry->new->bodies[f]->num_insns; i++) {
			uint32_t callee = carry->new->bodies[f]->insns[i].callee;
			if (callee != RK_NONE && !rk_match_has_counts(&carry->match, callee))
				carry->demand[callee].blind = true;
		}
	}
}

const bool *rk_find_never_ran(struct rk_arena *arena, const struct rk_carry *carry)
{
	const struct rk_match *match = &carry->match;
	bool *never_ran = rk_arena_array(arena, bool, rk_num_functions(carry->new));
	for (uint32_t f = 0; f < rk_num_functions(carry->new) && !carry->old.sparse; f++) {
		if (match->old_function[f] == RK_NONE)
			continue;
		const struct rk_old_function *old = &carry->old.functions[match->old_function[f]];
		never_ran[f] = !old->counts && !old->is_fragment &&
			       !rk_match_has_counts(match, f) && !carry->demand[f].blind;
	}
	return never_ran;
}

// An opaque function may have made any number.
static void add_direct_calls(const struct rk_old_function *caller, double *calls)
{
	rk_each (call, &caller->counts->calls)
		if (call->callee != RK_NONE &&
		    caller->body->insns[call->insn].callee == call->callee)
			calls[call->callee] += (double)call->count;
	for (uint32_t i = 0; caller->counts->opaque && i < caller->body->num_insns; i++)
		if (caller->body->insns[i].callee != RK_NONE)
			calls[caller->body->insns[i].callee] = INFINITY;
}

const bool *rk_find_directly_called(struct rk_arena *arena, const struct rk_carry *carry)
{
	RK_SCRATCH scratch = {0};
	const struct rk_snapshot *old = &carry->old;
	double *calls = rk_arena_array(&scratch, double, old->num_functions);
	for (uint32_t f = 0; f < old->num_functions; f++)
		if (old->functions[f].body)
			add_direct_calls(&old->functions[f], calls);
	bool *direct = rk_arena_array(arena, bool, rk_num_functions(carry->new));
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++)
		direct[f] = rk_match_entry(&carry->match, f).count > 0;
	rk_each (link, &carry->match.links) {
		uint32_t f = link->ends.old_function;
		if (link->scale > 0 && !link->ends.old_scope && !link->ends.new_scope &&
		    calls[f] < fmax(NEARLY_ALL * (double)old->functions[f].counts->entry,
				    ENOUGH_SAMPLES * carry->sample))
			direct[link->ends.new_function] = false;
	}
	return direct;
}
