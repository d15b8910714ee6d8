// A hint is believed where it behaves as the old workload did. In each function with carried
// counts, the two are compared block by block, in runs for each call:
//
//			entry	work	more work	error exit
//	carried		1	1	0.9		0
//	a test		1	0.7	0.5		0.3		alike: believed
//	an error test	1	0	0		1		unlike: ignored
//
// A function with little or no carried code is judged by its callers in the hint, so a new check
// that fails in the error test shares the verdict on the old caller that it makes give up.
#include "carry/hints.h"

#include "base/tuned.h"
#include "infer/odds.h"

#include <math.h>

#define TARGET_UNITS 1e9 // the proportions of a call's targets add up to this

// Of one function's blocks that have carried counts.
struct comparison {
	double blocks, alike;	// each counts for its runs in a call, up to one
	double weight, covered; // carried, and of that on blocks that the hint ran
	double own_weight;	// the hint's
	double novel;		// the hint's weight on the function's other blocks
};

struct survey {
	const struct rk_hint *hint;
	const struct rk_match *match;
	struct comparison *compared; // [function]
};

static void compare_function(void *context, struct rk_worker *worker, uint32_t f)
{
	(void)worker;
	struct survey *survey = context;
	const struct rk_body *body = survey->match->new->bodies[f];
	const struct rk_counts *hinted = survey->hint->flow.counts[f];
	struct comparison *c = &survey->compared[f];
	c->novel = hinted ? rk_counts_weight(body, hinted) : 0;
	if (!body || !rk_match_has_counts(survey->match, f))
		return;
	RK_SCRATCH scratch = {0};
	struct rk_evidence evidence = rk_match_evidence(&scratch, survey->match, f, false);
	double calls = fmax(fmax(evidence.entry.count, evidence.block[0].count), 1);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (!rk_is_anchor(&evidence.block[b]))
			continue;
		double count = evidence.block[b].count,
		       runs = hinted ? (double)hinted->block[b] : 0;
		c->weight += count * rk_block_length(body, b);
		c->covered += runs > 0 ? count * rk_block_length(body, b) : 0;
		c->own_weight += runs * rk_block_length(body, b);
		c->novel -= runs * rk_block_length(body, b);
		// Every call passes through the entry and mostly through one exit.
		if (!hinted || hinted->opaque || !b || body->blocks[b].flags & RK_BLOCK_EXITS)
			continue;
		c->blocks += fmin(count / calls, 1);
		c->alike += fmin(fmin(count / calls, 1),
				 GENEROSITY * runs / fmax((double)hinted->entry, 1));
	}
}

static void compare_programs(struct rk_hint *hint, const struct comparison *compared,
			     uint32_t num_functions)
{
	struct comparison all = {0};
	double log_scale = 0, functions = 0;
	for (const struct comparison *c = compared; c < compared + num_functions; c++) {
		all.weight += c->weight;
		all.covered += c->covered;
		all.novel += c->novel;
		all.own_weight += c->own_weight;
		if (c->weight > 0 && c->own_weight > 0) {
			log_scale += log(c->weight / c->own_weight);
			functions++;
		}
	}
	hint->coverage = all.weight > 0 ? all.covered / all.weight : 0;
	hint->novelty = all.novel > 0 ? all.novel / (all.novel + all.own_weight) : 0;
	hint->scale = functions > 0 ? exp(log_scale / functions) : 0;
	for (const struct comparison *c = compared; functions > 0 && c < compared + num_functions;
	     c++)
		hint->overlap += fmin(c->weight / all.weight, c->own_weight / all.own_weight);
}

static void hand_down_likeness(const struct rk_hint *hint, const struct comparison *compared,
			       float *likeness)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_num_functions(hint->flow.program);
	double *calls = rk_arena_array(&scratch, double, num_functions),
	       *alike = rk_arena_array(&scratch, double, num_functions);
	for (uint32_t f = 0; f < num_functions; f++) {
		if (!hint->flow.counts[f])
			continue;
		rk_each (call, &hint->flow.counts[f]->calls) {
			if (call->callee == RK_NONE || call->callee == f)
				continue;
			calls[call->callee] += (double)call->count;
			alike[call->callee] += (double)call->count * likeness[f];
		}
	}
	for (uint32_t f = 0; f < num_functions; f++) {
		double callers = calls[f] > 0 ? alike[f] / calls[f] : hint->coverage;
		likeness[f] = (float)((compared[f].alike + CALLERS_WEIGHT * callers) /
				      (compared[f].blocks + CALLERS_WEIGHT));
		// Callers cannot vouch for a function that did none of its usual work.
		if (compared[f].blocks > CALLERS_WEIGHT && compared[f].alike <= 0)
			likeness[f] = 0;
	}
}

void rk_hints_weigh(rk_hints *hints, const struct rk_match *match)
{
	uint32_t num_functions = rk_num_functions(match->new);
	rk_each (hint, hints) {
		RK_SCRATCH scratch = {0};
		struct survey survey = {hint, match,
					rk_arena_array(&scratch, struct comparison, num_functions)};
		rk_pool_run(match->new->pool, "weighing the hint", num_functions, compare_function,
			    &survey);
		compare_programs(hint, survey.compared, num_functions);
		hint->trust = rk_arena_array(rk_match_arena(match), float, num_functions);
		for (uint32_t f = 0; f < num_functions; f++)
			hint->trust[f] = (float)hint->coverage;
		for (unsigned sweep = 0; sweep < LIKENESS_SWEEPS; sweep++)
			hand_down_likeness(hint, survey.compared, hint->trust);
		double most = rk_ramp(hint->coverage, HINT_NARROW, HINT_BROAD) *
			      (hint->flow.sparse ? SAMPLED_TRUST : 1);
		for (uint32_t f = 0; f < num_functions; f++) {
			hint->trust[f] = hint->flow.counts[f]
						 ? (float)(most * rk_ramp(hint->trust[f],
									  HINT_UNLIKE, HINT_ALIKE))
						 : 0;
			hint->used |= hint->trust[f] > 0;
		}
	}
}

double rk_hints_trust(const rk_hints *hints, uint32_t function)
{
	double trust = 0;
	rk_each (hint, hints)
		trust = fmax(trust, hint->trust[function]);
	return trust;
}

const struct rk_hint *rk_hints_best(const rk_hints *hints, uint32_t function)
{
	const struct rk_hint *best = NULL;
	rk_each (hint, hints)
		if (hint->trust[function] > 0 && !hint->flow.counts[function]->opaque &&
		    (!best ||
		     hint->trust[function] * hint->overlap > best->trust[function] * best->overlap))
			best = hint;
	return best;
}

double rk_hints_entries(const rk_hints *hints, uint32_t function)
{
	double entries = 0;
	rk_each (hint, hints)
		if (hint->trust[function] > 0)
			entries = fmax(entries, hint->trust[function] * hint->scale *
							(double)hint->flow.counts[function]->entry);
	return entries;
}

bool rk_hints_have_new_target(const rk_hints *hints, const struct rk_match *match,
			      uint32_t function)
{
	rk_each (hint, hints) {
		if (hint->trust[function] <= 0)
			continue;
		rk_each (call, &hint->flow.counts[function]->calls)
			if (call->callee != RK_NONE &&
			    match->old_function[call->callee] == RK_NONE &&
			    match->new->bodies[function]->insns[call->insn].callee == RK_NONE)
				return true;
	}
	return false;
}

static double weight_at(const struct rk_hint *hint, uint32_t function, uint32_t block)
{
	const struct rk_counts *counts = hint->flow.counts[function];
	double runs = counts && !counts->opaque ? (double)counts->block[block] : 0;
	return MOST_HINT_WEIGHT * hint->trust[function] * runs / (runs + HALF_WEIGHT_RUNS);
}

// Among several hints, those that are more like the old workload have more say.
static double say_at(const struct rk_hint *hint, uint32_t function, uint32_t block)
{
	return pow(weight_at(hint, function, block) * hint->overlap, 2);
}

static void hint_branch(const rk_hints *hints, uint32_t function, const struct rk_body *body,
			uint32_t b, struct rk_evidence *evidence)
{
	double total = 0;
	rk_each (hint, hints)
		total += say_at(hint, function, b);
	rk_each (hint, hints) {
		double say = say_at(hint, function, b);
		if (say <= 0)
			continue;
		const struct rk_counts *counts = hint->flow.counts[function];
		evidence->hint_weight[b] =
			fmaxf(evidence->hint_weight[b], (float)weight_at(hint, function, b));
		rk_each_edge (e, body, b)
			evidence->hint_share[e] += (float)(say / total * (double)counts->edge[e] /
							   (double)counts->block[b]);
	}
}

// The old profile knows best how often a call goes to an old function. The hint gives the shares of
// new ones, and of all where nothing was carried.
static void hint_targets(struct rk_arena *arena, const rk_hints *hints,
			 const struct rk_match *match, uint32_t function, uint32_t insn,
			 rk_call_list carried, rk_call_list *out)
{
	uint32_t block = match->new->bodies[function]->insns[insn].block;
	double total = 0, known = 0, left = 1;
	rk_each (hint, hints)
		total += say_at(hint, function, block);
	rk_each (target, &carried)
		known += target->callee == RK_NONE ? 0 : (double)target->count;
	known /= fmax((double)rk_calls_total(carried), 1);
	rk_each (hint, hints) {
		double say = say_at(hint, function, block);
		rk_call_list calls =
			say > 0 ? rk_calls_at(&hint->flow.counts[function]->calls, insn)
				: (rk_call_list){0};
		double unit = say / total * weight_at(hint, function, block) /
			      (double)rk_calls_total(calls);
		rk_each (call, &calls) {
			if (call->callee == RK_NONE)
				continue;
			double share =
				unit * (double)call->count *
				(match->old_function[call->callee] == RK_NONE ? 1 : 1 - known);
			rk_push(arena, out,
				(struct rk_call){insn, call->callee,
						 rk_count_round(share * TARGET_UNITS)});
			left -= share;
		}
	}
	double unit = fmax(left, 0) * TARGET_UNITS / (double)rk_calls_total(carried);
	rk_each (target, &carried)
		rk_push(arena, out,
			(struct rk_call){insn, target->callee,
					 rk_count_round(ceil(unit * (double)target->count))});
}

void rk_hints_apply(struct rk_arena *arena, const rk_hints *hints, const struct rk_match *match,
		    uint32_t function, struct rk_evidence *evidence)
{
	const struct rk_body *body = match->new->bodies[function];
	for (uint32_t b = 0; b < body->num_blocks; b++)
		hint_branch(hints, function, body, b, evidence);
	rk_call_list targets = {0};
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (!rk_insn_calls(body, insn))
			continue;
		rk_call_list carried = rk_calls_at(&evidence->targets, i);
		if (insn->callee == RK_NONE && evidence->hint_weight[insn->block] > 0)
			hint_targets(arena, hints, match, function, i, carried, &targets);
		else
			rk_each (target, &carried)
				rk_push(arena, &targets, *target);
	}
	rk_calls_normalize(&targets);
	evidence->targets = targets;
}
