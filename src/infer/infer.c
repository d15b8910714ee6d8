// Some blocks have estimates and others have none, as here, where a test was added to a slow path:
//
//				estimate	probability	count
//	entry			1000				1000
//	  fast path		 800		0.8		 800
//	  slow path: new test	-		0.2		 200
//	    one way		-		0.75		 150
//	    the other		-		0.25		  50
//	exit			1000				1000
//
// Balancing alone finds the cheapest flow, and would send all 200 runs one way. So there are three
// steps. Each edge gets a probability, from the estimates around it or else by prediction (odds.c).
// Counts are spread along those probabilities. Then balancing finds the flow that is closest to the
// estimates and, with far less weight, to the spread counts (balance.c). That can change how much
// enters a region without estimates, so the steps are repeated with what was learned.
#include "infer/infer.h"

#include "base/tuned.h"
#include "infer/backing.h"
#include "infer/balance.h"
#include "infer/odds.h"

#include <math.h>

struct inference {
	struct rk_odds odds;
	double *trips;	// [block] runs for each arrival along a forward edge
	double *spread; // [block]
	bool *warm;	// [block]
	struct rk_estimate *block_targets, *edge_targets;
};

static double arrivals(const struct inference *in, uint32_t b, bool backwards)
{
	const struct rk_body *body = in->odds.body;
	double sum = 0;
	rk_each_member (e, &body->incoming, b)
		if (rk_edge_goes_back(&in->odds.shape, &body->edges[*e]) == backwards)
			sum += in->spread[body->edges[*e].from] * in->odds.probability[*e];
	return sum;
}

// Follows one run through the graph. What comes back to a loop's header gives its trips, and each
// sweep settles one more level of nesting.
static void count_trips(struct inference *in)
{
	const struct rk_shape *shape = &in->odds.shape;
	uint32_t deepest = 0;
	rk_each (b, &shape->order) {
		in->trips[*b] = 1;
		deepest = RK_MAX(deepest, shape->depth[*b]);
	}
	for (uint32_t sweep = 0; sweep < RK_MIN(deepest, LOOP_SWEEPS); sweep++) {
		rk_each (b, &shape->order)
			in->spread[*b] = (arrivals(in, *b, false) + (*b == 0)) * in->trips[*b];
		rk_each (b, &shape->order) {
			if (shape->loop[*b] != *b || in->spread[*b] <= 0)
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
	const struct rk_evidence *evidence = in->odds.evidence;
	double entry = last ? (double)last->entry : evidence->entry.count;
	rk_each (b, &in->odds.shape.order) {
		const struct rk_estimate *estimate = &evidence->block[*b];
		double count = (arrivals(in, *b, false) + (*b ? 0 : entry)) * in->trips[*b];
		double anchor =
			last && rk_is_anchor(estimate) ? (double)last->block[*b] : estimate->count;
		count = fmin(count, fmax(estimate->floor > 0 ? anchor : 0, evidence->limit));
		count += (anchor - count) *
			 rk_trust(count < anchor ? estimate->floor : estimate->ceiling);
		in->spread[*b] = count;
		double margin = last ? 0 : rk_odds_prune(&in->odds, *b, count);
		rk_odds_clip(&in->odds, *b, count);
		if (last)
			continue;
		in->warm[*b] = rk_is_anchor(estimate)
				       ? estimate->count >= 0.5 && estimate->floor > WARM_CONFIDENCE
				       : count >= 0.5 && margin > WARM_REACH;
		in->warm[*b] |= evidence->hint_weight[*b] > WARM_HINT;
	}
}

static void set_targets(struct inference *in)
{
	const struct rk_evidence *evidence = in->odds.evidence;
	for (uint32_t b = 0; b < in->odds.body->num_blocks; b++) {
		struct rk_estimate estimate = evidence->block[b];
		double confidence = SHARE_CONFIDENCE * evidence->share_confidence[b];
		if (!rk_is_anchor(&estimate))
			confidence *= SHARE_UNANCHORED;
		rk_each_edge (e, in->odds.body, b) {
			bool pinned = evidence->block[in->odds.body->edges[e].to].floor >
					      PINNING_CONFIDENCE &&
				      estimate.floor > PINNING_CONFIDENCE;
			float sure = (float)((pinned ? TIE_CONFIDENCE : GUESS_CONFIDENCE) +
					     (evidence->share[e] < 0 ? 0 : confidence));
			in->edge_targets[e] = (struct rk_estimate){
				in->spread[b] * in->odds.probability[e], sure, sure};
		}
		// A block without an estimate costs nothing; starting it at the spread saves work.
		in->block_targets[b] = rk_estimate_known(&estimate)
					       ? estimate
					       : (struct rk_estimate){in->spread[b], 0, 0};
	}
}

void rk_infer_with_backing(const struct rk_body *body, const struct rk_evidence *evidence,
			   const struct rk_predictor *predictor, struct rk_counts *out,
			   struct rk_backing *backing)
{
	RK_SCRATCH scratch = {0};
	struct inference in = {
		.odds = rk_odds_of(&scratch, body, evidence, predictor),
		.trips = rk_arena_array(&scratch, double, body->num_blocks),
		.spread = rk_arena_array(&scratch, double, body->num_blocks),
		.warm = rk_arena_array(&scratch, bool, body->num_blocks),
		.block_targets = rk_arena_array(&scratch, struct rk_estimate, body->num_blocks),
		.edge_targets = rk_arena_array(&scratch, struct rk_estimate, body->num_edges),
	};
	float *first_guess = rk_arena_clone(&scratch, in.odds.probability, body->num_edges);
	for (unsigned round = 0;
	     round < INFERENCE_ROUNDS && (!round || rk_odds_learn(&in.odds, out)); round++) {
		count_trips(&in);
		spread_counts(&in, round ? out : NULL);
		set_targets(&in);
		rk_balance(body,
			   &(struct rk_targets){evidence->entry, in.block_targets, in.edge_targets},
			   out);
	}
	rk_connect(body, first_guess, in.warm, out);
	if (backing)
		rk_trace_backing(&in.odds, first_guess, out, backing);
}

void rk_infer(const struct rk_body *body, const struct rk_evidence *evidence,
	      const struct rk_predictor *predictor, struct rk_counts *out)
{
	rk_infer_with_backing(body, evidence, predictor, out, NULL);
}
