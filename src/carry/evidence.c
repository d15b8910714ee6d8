// Gathers all that is known of one new function: what matching carried, what its callers and
// callees ask of it, and what the hints saw.
#include "base/tuned.h"
#include "carry/steps.h"
#include "infer/odds.h"

#include <math.h>

// The counts were those of other callers, so only their proportions hold, and less surely. What ran
// at all keeps one run.
static void rescale(const struct rk_body *body, double called, struct rk_evidence *evidence)
{
	double entry = evidence->entry.count > 0 ? evidence->entry.count : evidence->block[0].count;
	float kept = called < entry ? 1 : (float)(RESCALED_SURE * entry / (entry + FEW_RUNS));
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		struct rk_estimate *e = &evidence->block[b];
		double count =
			entry > 0 ? fmin(e->count * called / entry, (double)RK_COUNT_MAX) : 0;
		*e = (struct rk_estimate){fmax(count, fmin(e->count, 1)), e->floor * kept,
					  e->ceiling * kept};
	}
	evidence->entry = (struct rk_estimate){called, 1, 1};
	evidence->rescaled = entry > 0;
}

// New code that calls an old function has often taken the call over from other code, and then
// makes it about as often as the function ran.
static void limit_by_callees(const struct rk_carry *carry, const struct rk_body *body,
			     struct rk_evidence *evidence)
{
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		struct rk_estimate *estimate = &evidence->block[insn->block];
		if (!rk_insn_calls_directly(insn) || rk_is_anchor(estimate))
			continue;
		double most =
			carry->demand[insn->callee].most_calls *
			(evidence->hint_weight[insn->block] > 0.5 ? HINTED_MARGIN : CALLEE_MARGIN);
		if (most > 0 && (estimate->ceiling <= 0 || most < estimate->count))
			*estimate = (struct rk_estimate){most, 0, (float)CALLEE_SURE};
	}
}

static void add_bounds(const struct rk_demand *demand, struct rk_evidence *evidence)
{
	rk_each (bound, &demand->bounds) {
		struct rk_estimate *estimate = &evidence->block[bound->block];
		if (!rk_is_anchor(estimate) ||
		    (bound->estimate.floor > 0 && estimate->count < bound->estimate.count))
			*estimate = bound->estimate;
	}
	if (demand->raised && demand->entry.guessed + demand->entry.hinted > 0.5)
		evidence->entry.ceiling = (float)RAISED_ENTRY_SURE;
}

// However deep the loops and calls, a guess stays within a multiple of the count that it grew from.
static double limit_of(const struct rk_carry *carry, uint32_t function,
		       const struct rk_evidence *evidence)
{
	double firm = evidence->entry.count;
	for (uint32_t b = 0; b < carry->new->bodies[function]->num_blocks; b++)
		if (evidence->block[b].floor > 0)
			firm = fmax(firm, evidence->block[b].count);
	double root = carry->demand[function].called ? evidence->entry_backing.root : firm,
	       growth = GUESS_GROWTH + HINTED_GROWTH * rk_hints_trust(&carry->hints, function);
	return fmax(firm, fmin(root * growth, carry->guess_limit));
}

struct rk_evidence rk_carry_evidence(struct rk_arena *arena, const struct rk_carry *carry,
				     uint32_t function)
{
	const struct rk_body *body = carry->new->bodies[function];
	const struct rk_demand *demand = &carry->demand[function];
	struct rk_evidence evidence = rk_match_evidence(arena, &carry->match, function, false);
	if (carry->predictor.profiled_layout)
		rk_trust_layout(carry->new, function, &evidence);
	if (demand->called) {
		rescale(body, (double)demand->called, &evidence);
		evidence.entry_backing = demand->entry;
	}
	const struct rk_hint *best = rk_hints_best(&carry->hints, function);
	if (best) {
		rk_hints_apply(arena, &carry->hints, &carry->match, function, &evidence);
		rk_hint_overrule(best, function, &evidence);
	}
	limit_by_callees(carry, body, &evidence);
	add_bounds(demand, &evidence);
	evidence.limit = limit_of(carry, function, &evidence);
	return evidence;
}
