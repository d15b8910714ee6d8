// Guesses which new functions are called through pointers, which no call site shows.
// A new virtual method or callback has the base name of those that it joins. If indirect calls
// reached many of the old functions of that name, they may well reach the new one.
#include "carry/steps.h"

#include "base/tuned.h"
#include "binary/name.h"

#include <math.h>

struct namesakes {
	uint32_t all, reached;
	double log_calls; // summed over those that were reached
};

struct survey {
	const struct rk_match *match;
	uint32_t *keys; // of the old functions, then of the new ones; 0 for one that takes no part
};

static void find_key(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct survey *survey = context;
	const struct rk_match *match = survey->match;
	uint32_t new = item - match->old->num_functions;
	if (item < match->old->num_functions) {
		if (!match->old->functions[item].is_fragment)
			survey->keys[item] =
				rk_name_key_of_symbol(match->old->functions[item].name);
	} else if (match->old_function[new] == RK_NONE && rk_program_has_body(match->new, new) &&
		   !rk_match_has_counts(match, new)) {
		survey->keys[item] = rk_function_key(rk_program_function(match->new, new));
	}
}

static uint64_t *count_indirect_calls(struct rk_arena *arena, const struct rk_snapshot *old)
{
	uint64_t *calls = rk_arena_array(arena, uint64_t, old->num_functions);
	for (uint32_t f = 0; f < old->num_functions; f++) {
		if (!old->functions[f].body)
			continue;
		rk_each (call, &old->functions[f].counts->calls)
			if (call->callee != RK_NONE &&
			    old->functions[f].body->insns[call->insn].callee == RK_NONE)
				calls[call->callee] =
					rk_count_add(calls[call->callee], call->count);
	}
	return calls;
}

rk_override_list rk_guess_overrides(struct rk_arena *arena, const struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_old = match->old->num_functions, num_new = rk_num_functions(match->new);
	struct survey survey = {match,
				rk_arena_array(&scratch, uint32_t, (size_t)num_old + num_new)};
	rk_pool_run(match->new->pool, "finding new overrides", num_old + num_new, find_key,
		    &survey);
	const uint64_t *calls = count_indirect_calls(&scratch, match->old);
	struct rk_map ids = {0};
	struct namesakes *groups = rk_arena_array(&scratch, struct namesakes, num_old);
	for (uint32_t f = 0; f < num_old; f++) {
		struct namesakes *group = &groups[rk_map_number(&scratch, &ids, survey.keys[f])];
		group->all++;
		group->reached += calls[f] > 0;
		group->log_calls += calls[f] ? log((double)calls[f]) : 0;
	}
	rk_override_list overrides = {0};
	for (uint32_t f = 0; f < num_new; f++) {
		uint32_t key = survey.keys[num_old + f], id = key ? rk_map_get(&ids, key) : RK_NONE;
		double share = id == RK_NONE ? 0 : groups[id].reached / (groups[id].all + 1.0);
		if (share >= LEAST_REACHED)
			rk_push(arena, &overrides,
				(struct rk_override){
					f,
					rk_count_round(1 + share * OVERRIDE_CAUTION *
								   exp(groups[id].log_calls /
								       groups[id].reached)),
					(float)share});
	}
	return overrides;
}
