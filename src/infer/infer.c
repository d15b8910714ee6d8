// A cheapest flow alone sends everything down one path wherever evidence is missing. So each edge
// first gets a probability, from evidence or by prediction, and counts are spread along those from
// the blocks that have estimates. The spread counts become weak targets beside the real estimates.
// Balancing changes how much enters each unknown region, so the two steps are repeated.
#include "infer/infer.h"

#include "infer/balance.h"

#include <math.h>

#define GUESS_CONFIDENCE 0.02 // of a count that was only spread
#define SHARE_CONFIDENCE 0.4  // of an edge whose probability was carried, at most
#define SHARE_UNANCHORED 0.3  // what is left of that if its block has no estimate
#define SHARE_TRUST 0.15      // the confidence at which a carried probability counts for half
#define PIN_TRUST 0.05	      // the same for an estimate against the count that is spread to it
#define NEW_CASE_SHARE 0.2    // of the average case of a switch, for one without evidence
#define WARM_CONFIDENCE 0.1   // a block this sure to have run gets a count of at least 1
#define MAX_TRIPS 1000.0
#define DOUBTFUL_TRIPS 8.0
#define ROUNDS 2

enum {
	LOOP_SWEEPS = 6
};

struct inference {
	const struct rk_body *body;
	const struct rk_evidence *evidence;
	struct rk_shape shape;
	float *probability; // [edge]
	double *trips;	    // [block] runs for each arrival along a forward edge
	double *spread;	    // [block]
	struct rk_estimate *block_targets, *edge_targets;
};

static double trust(double confidence, double half)
{
	return confidence * confidence / (confidence * confidence + half * half);
}

static void adopt_shares(struct inference *in, uint32_t b)
{
	const float *share = in->evidence->share;
	double weight = trust(in->evidence->share_confidence[b], SHARE_TRUST), total = 0,
	       before = 0;
	// A clear majority is taken at its word, or no branch would ever be cold.
	weight = weight > 0.5 ? 1 : weight;
	rk_each_edge (e, in->body, b) {
		before += in->probability[e];
		in->probability[e] *= (float)(share[e] < 0 ? NEW_CASE_SHARE : 1 - weight);
		in->probability[e] += share[e] < 0 ? 0 : (float)(weight * share[e]);
		total += in->probability[e];
	}
	rk_each_edge (e, in->body, b)
		in->probability[e] *= (float)(total > 0 ? before / total : 0);
}

static const struct rk_estimate *estimate_behind(const struct inference *in, uint32_t e)
{
	return &in->evidence->block[rk_body_skip_empty(in->body, in->body->edges[e].to)];
}

// An edge into a block that is known to be cold is not taken, if there is another.
static void avoid_cold_blocks(struct inference *in, uint32_t b)
{
	double total = 0, before = 0;
	rk_each_edge (e, in->body, b) {
		const struct rk_estimate *target = estimate_behind(in, e);
		before += in->probability[e];
		if (target->count <= 0)
			in->probability[e] *= (float)(1.0001 - trust(target->ceiling, PIN_TRUST));
		total += in->probability[e];
	}
	rk_each_edge (e, in->body, b)
		in->probability[e] *= (float)(total > 0 ? before / total : 0);
}

static void choose_probabilities(struct inference *in, const struct rk_predictor *predictor)
{
	rk_each (b, &in->shape.order) {
		rk_predict(predictor, in->body, &in->shape, *b, in->probability);
		if (rk_block_degree(in->body, *b) < 2)
			continue;
		avoid_cold_blocks(in, *b);
		if (in->evidence->share_confidence[*b] > 0)
			adopt_shares(in, *b);
	}
}

static double arrivals(const struct inference *in, uint32_t b, bool backwards)
{
	const struct rk_body *body = in->body;
	double sum = 0;
	for (uint32_t k = body->incoming.first[b]; k < body->incoming.first[b + 1]; k++) {
		uint32_t e = body->incoming.item[k];
		if (rk_edge_goes_back(&in->shape, &body->edges[e]) == backwards)
			sum += in->spread[body->edges[e].from] * in->probability[e];
	}
	return sum;
}

// Follows one run through the graph. What comes back to a loop's header gives its trips, and each
// sweep settles one more level of nesting.
static void count_trips(struct inference *in)
{
	uint32_t deepest = 0;
	rk_each (b, &in->shape.order) {
		in->trips[*b] = 1;
		deepest = RK_MAX(deepest, in->shape.depth[*b]);
	}
	for (uint32_t sweep = 0; sweep < RK_MIN(deepest, LOOP_SWEEPS); sweep++) {
		rk_each (b, &in->shape.order)
			in->spread[*b] = (arrivals(in, *b, false) + (*b == 0)) * in->trips[*b];
		rk_each (b, &in->shape.order) {
			if (in->shape.loop[*b] != *b || in->spread[*b] <= 0)
				continue;
			double leaving = 1 - arrivals(in, *b, true) / in->spread[*b];
			in->trips[*b] =
				leaving > 1e-7 ? fmin(1 / leaving, MAX_TRIPS) : DOUBTFUL_TRIPS;
		}
	}
}

// `last` holds the counts of the round before, or is NULL in the first.
static void spread_counts(struct inference *in, const struct rk_counts *last)
{
	double entry = last ? (double)last->entry : in->evidence->entry.count;
	rk_each (b, &in->shape.order) {
		const struct rk_estimate *estimate = &in->evidence->block[*b];
		double count = (arrivals(in, *b, false) + (*b ? 0 : entry)) * in->trips[*b];
		double anchor = last && estimate->floor > PIN_TRUST ? (double)last->block[*b]
								    : estimate->count;
		double weight =
			trust(count < anchor ? estimate->floor : estimate->ceiling, PIN_TRUST);
		in->spread[*b] = fmin(weight > 0.5 ? anchor : count + (anchor - count) * weight,
				      (double)RK_COUNT_MAX);
	}
}

static void set_targets(struct inference *in)
{
	for (uint32_t b = 0; b < in->body->num_blocks; b++) {
		struct rk_estimate estimate = in->evidence->block[b];
		double confidence = SHARE_CONFIDENCE * in->evidence->share_confidence[b];
		if (estimate.floor <= PIN_TRUST)
			confidence *= SHARE_UNANCHORED;
		rk_each_edge (e, in->body, b) {
			float sure = (float)(GUESS_CONFIDENCE +
					     (in->evidence->share[e] < 0 ? 0 : confidence));
			in->edge_targets[e] = (struct rk_estimate){
				in->spread[b] * in->probability[e], sure, sure};
		}
		// A block without an estimate costs nothing; starting it at the spread saves work.
		in->block_targets[b] = rk_estimate_known(&estimate)
					       ? estimate
					       : (struct rk_estimate){in->spread[b], 0, 0};
	}
}

// Where estimates behind a branch decided its split, the next round starts from that split.
// Returns whether any block that ran is left to spreading.
static bool learn_splits(struct inference *in, const struct rk_counts *counts)
{
	bool guessed = false;
	rk_each (b, &in->shape.order) {
		if (!counts->block[*b] || rk_block_degree(in->body, *b) < 2)
			continue;
		guessed |= in->evidence->block[*b].floor <= PIN_TRUST;
		double free_before = 0, free_now = 0;
		bool anchored = false;
		rk_each_edge (e, in->body, *b) {
			if (estimate_behind(in, e)->floor > PIN_TRUST) {
				anchored = true;
			} else {
				free_before += in->probability[e];
				free_now += (double)counts->edge[e];
			}
		}
		if (!anchored || (in->evidence->share_confidence[*b] > SHARE_TRUST &&
				  rk_block_forks(in->body, *b)))
			continue;
		rk_each_edge (e, in->body, *b) {
			bool is_free =
				estimate_behind(in, e)->floor <= PIN_TRUST && free_before > 0;
			double count = is_free ? free_now * in->probability[e] / free_before
					       : (double)counts->edge[e];
			in->probability[e] = (float)(count / (double)counts->block[*b]);
		}
	}
	return guessed;
}

void rk_infer(const struct rk_body *body, const struct rk_evidence *evidence,
	      const struct rk_predictor *predictor, struct rk_counts *out)
{
	RK_SCRATCH scratch = {0};
	struct inference in = {
		.body = body,
		.evidence = evidence,
		.shape = rk_shape_of(&scratch, body),
		.probability = rk_arena_array(&scratch, float, body->num_edges),
		.trips = rk_arena_array(&scratch, double, body->num_blocks),
		.spread = rk_arena_array(&scratch, double, body->num_blocks),
		.block_targets = rk_arena_array(&scratch, struct rk_estimate, body->num_blocks),
		.edge_targets = rk_arena_array(&scratch, struct rk_estimate, body->num_edges),
	};
	choose_probabilities(&in, predictor);
	float *first_guess = rk_arena_clone(&scratch, in.probability, body->num_edges);
	for (unsigned round = 0; round < ROUNDS && (!round || learn_splits(&in, out)); round++) {
		count_trips(&in);
		spread_counts(&in, round ? out : NULL);
		set_targets(&in);
		rk_balance(body,
			   &(struct rk_targets){evidence->entry, in.block_targets, in.edge_targets},
			   out);
	}
	bool *warm = rk_arena_array(&scratch, bool, body->num_blocks);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		warm[b] = evidence->block[b].count >= 0.5 &&
			  evidence->block[b].floor > WARM_CONFIDENCE;
	rk_connect(body, first_guess, warm, out);
}

static void divide_call(struct rk_arena *arena, uint32_t insn, uint64_t count, rk_call_list targets,
			rk_call_list *calls)
{
	double left = (double)rk_calls_total(targets);
	rk_each (target, &targets) {
		uint64_t part =
			target == rk_last(&targets)
				? count
				: rk_count_round((double)count * (double)target->count / left);
		part = RK_MIN(part, count);
		if (part)
			rk_push(arena, calls, (struct rk_call){insn, target->callee, part});
		count -= part;
		left -= (double)target->count;
	}
	if (count)
		rk_push(arena, calls, (struct rk_call){insn, RK_NONE, count});
}

void rk_infer_calls(struct rk_arena *arena, const struct rk_body *body, const rk_call_list *targets,
		    struct rk_counts *counts)
{
	RK_SCRATCH scratch = {0};
	rk_call_list calls = {0};
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		uint64_t count = counts->block[insn->block];
		if (!count || !rk_insn_calls(body, insn))
			continue;
		if (insn->kind != RK_INSN_CALL)
			rk_each_edge (e, body, insn->block)
				count -= RK_MIN(count, counts->edge[e]);
		if (insn->callee == RK_NONE)
			divide_call(&scratch, i, count, rk_calls_at(targets, i), &calls);
		else if (count)
			rk_push(&scratch, &calls, (struct rk_call){i, insn->callee, count});
	}
	rk_vec_keep(arena, &calls);
	counts->calls = calls;
}
