// Lets the carried count of a function bound the new code that calls it.
// A function that ran 1,000 times in the old build should be called about 1,000 times in the new
// one. Say that carried code accounts for 400 of those calls. That leaves 600 for the *open* call
// sites, whose counts are guesses:
//
//	guessed		too many	too few
//	site A		9000 -> 540	 40 -> 400
//	site B		1000 ->  60	 20 stays
//
// The first are ceilings. The second are estimates, and may raise the count of the calling function
// above that of its own callers; the next round then bounds those in turn. A callee may also have
// gone out of use, so sites are not raised if they were very unlikely to begin with. Only a site
// with half of the expected calls or more is raised, by its share of those that are missing.
#include "carry/steps.h"

#include "base/tuned.h"

#include <math.h>

struct site {
	uint32_t function, block, callee;
	double count, expected, guessed;
	bool looped;
};

struct ledger {
	struct rk_arena *arena;
	struct rk_carry *carry;
	const struct rk_traffic *traffic;
	RK_VEC(struct site) sites;
	double *expected; // [function] calls from the open sites
	double *raise;	  // [function] the most calls that the open sites may be raised to
};

// How often the function must be entered, or 0 if nothing says.
static double entries_of(const struct rk_carry *carry, uint32_t f)
{
	if (!carry->flow.counts[f])
		return 0;
	if (rk_match_has_counts(&carry->match, f))
		return rk_match_entry(&carry->match, f).count;
	return carry->demand[f].raised ? (double)carry->flow.counts[f]->entry : 0;
}

static void add_site(struct ledger *l, struct site site)
{
	rk_push(l->arena, &l->sites, site);
	l->expected[site.callee] += site.expected;
	l->raise[site.callee] +=
		site.expected * (l->carry->demand[site.function].blind ? BLIND_RAISE
				 : site.looped			       ? LOOP_RAISE
								       : MOST_RAISE);
}

static void list_open_sites(struct ledger *l, uint32_t f)
{
	const struct rk_body *body = l->carry->new->bodies[f];
	for (const struct rk_insn *insn = body->insns; insn < body->insns + body->num_insns;
	     insn++) {
		if (!rk_insn_calls_directly(insn) || insn->skips_entry || insn->callee == f)
			continue;
		const struct rk_backing *backing = &l->carry->demand[f].backing[insn->block];
		double count = (double)l->carry->flow.counts[f]->block[insn->block];
		if (backing->expected > 0 &&
		    (count > 0 ? backing->guessed + backing->hinted > OPEN_SHARE
			       : !backing->settled))
			add_site(l, (struct site){f, insn->block, insn->callee, count,
						  backing->expected, backing->guessed,
						  backing->looped});
	}
}

// Functions without counts that open sites might call have open sites of their own.
static struct rk_error *list_untried_sites(struct ledger *l)
{
	struct rk_carry *carry = l->carry;
	rk_ids untried = {0};
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++)
		if (l->expected[f] >= 1 && !carry->flow.counts[f] &&
		    (carry->match.old_function[f] == RK_NONE || carry->demand[f].blind))
			rk_push(l->arena, &untried, f);
	RK_TRY(rk_program_load(carry->new, untried.data, untried.len));
	rk_each (f, &untried) {
		const struct rk_body *body = carry->new->bodies[*f];
		double expected = l->expected[*f] * UNTRIED_SHARE;
		for (uint32_t i = 0; body && i < body->num_insns; i++)
			if (rk_insn_calls_directly(&body->insns[i]) &&
			    !body->insns[i].skips_entry &&
			    carry->flow.counts[body->insns[i].callee])
				add_site(l, (struct site){*f, body->insns[i].block,
							  body->insns[i].callee, 0, expected, 1,
							  false});
	}
	return NULL;
}

// All zeros if the site may stay as it is.
static struct rk_estimate bound_of(const struct ledger *l, const struct site *site)
{
	const struct rk_traffic *traffic = &l->traffic[site->callee];
	double entries = entries_of(l->carry, site->callee), missing = entries - traffic->calls;
	if (missing > LEAST_MISSING * fmax(l->carry->sample, 1) &&
	    traffic->calls < TOO_FEW * entries && missing < l->raise[site->callee] &&
	    site->expected >= LEAST_RAISED_SHARE * l->expected[site->callee]) {
		double share = site->expected / l->expected[site->callee];
		float sure = (float)(BOUND_SURE * share);
		return (struct rk_estimate){site->count + missing * share, sure, sure};
	}
	double left = fmax(entries - (traffic->calls - traffic->guessed), SPARE_CALLS * entries);
	if (rk_match_entry(&l->carry->match, site->callee).ceiling > 0 &&
	    site->guessed > OPEN_SHARE && site->count > 0 && traffic->guessed > TOO_MANY * left)
		return (struct rk_estimate){site->count *
						    fmax(left / traffic->guessed, 1 / site->count),
					    0, (float)BOUND_SURE};
	return (struct rk_estimate){0};
}

struct rk_error *rk_bound_callers(struct rk_arena *arena, struct rk_carry *carry,
				  const struct rk_traffic *traffic, rk_ids *out)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_num_functions(carry->new);
	struct ledger l = {&scratch, carry, traffic,
			   .expected = rk_arena_array(&scratch, double, num_functions),
			   .raise = rk_arena_array(&scratch, double, num_functions)};
	for (uint32_t f = 0; f < num_functions; f++)
		if (carry->flow.counts[f] && carry->demand[f].backing)
			list_open_sites(&l, f);
	RK_TRY(list_untried_sites(&l));
	rk_each (site, &l.sites) {
		struct rk_estimate bound = bound_of(&l, site);
		if (!rk_estimate_known(&bound))
			continue;
		struct rk_demand *demand = &carry->demand[site->function];
		rk_push(rk_match_arena(&carry->match), &demand->bounds,
			(struct rk_bound){site->block, bound});
		demand->raised |= bound.floor > 0;
		if (!out->len || *rk_last(out) != site->function)
			rk_push(arena, out, site->function);
	}
	return NULL;
}
