// Lets a hint correct what was carried into a function that has changed.
// A match can be wrong, and old code can behave differently behind new code. So where a trusted
// hint says the opposite of a carried count or share, and is surer, the carried one is dropped. A
// block is judged by how often it runs for each run of the nearest sure block that dominates it.
//
// A hint whose weights overlap much with the old profile's is nearly a profile of the real
// workload, and of the right build. What is left of the carried counts is then moved part of the
// way to it.
#include "carry/steps.h"

#include "base/tuned.h"
#include "binary/regions.h"
#include "infer/odds.h"

#include <math.h>

struct review {
	const struct rk_body *body;
	const struct rk_counts *hinted;
	double trust;
	struct rk_evidence *evidence;
};

// How sure the hint is of what happens behind a block.
static double certainty(const struct review *r, uint32_t b)
{
	double runs = (double)r->hinted->block[b];
	return r->trust * runs / (runs + HALF_SURE_RUNS);
}

static void review_count(struct review *r, uint32_t b, uint32_t reference)
{
	struct rk_estimate *estimate = &r->evidence->block[b];
	double carried = fmin(estimate->count / r->evidence->block[reference].count, 1),
	       hinted = fmin((double)r->hinted->block[b] / (double)r->hinted->block[reference], 1);
	double sure = carried > hinted ? estimate->floor : estimate->ceiling;
	// The weaker the estimate, the less it takes to contradict it.
	if (sure < certainty(r, reference) &&
	    fabs(carried - hinted) >
		    OPPOSITE * fmin(sure / (WEAK_ESTIMATE * certainty(r, reference)), 1))
		*estimate = (struct rk_estimate){0};
}

static void review_share(struct review *r, uint32_t b)
{
	uint32_t e = r->body->blocks[b].first_edge;
	float *share = &r->evidence->share[e];
	if (*share < 0 || r->evidence->share_confidence[b] >= SHARE_OVERRULED * certainty(r, b) ||
	    fabs(*share - (double)r->hinted->edge[e] / (double)r->hinted->block[b]) <= OPPOSITE)
		return;
	r->evidence->share_confidence[b] = 0;
	share[0] = share[1] = -1;
}

static void drop_contradictions(struct review *r)
{
	RK_SCRATCH scratch = {0};
	struct rk_shape shape = rk_shape_of(&scratch, r->body);
	const uint32_t *dominator = rk_regions_of(&scratch, r->body, &shape).dominator;
	uint32_t *reference = rk_arena_ids(&scratch, r->body->num_blocks);
	rk_each (b, &shape.order) {
		uint32_t above = dominator[*b] == RK_NONE ? RK_NONE : reference[dominator[*b]];
		const struct rk_estimate *estimate = &r->evidence->block[*b];
		if (above != RK_NONE)
			review_count(r, *b, above);
		bool sure = estimate->floor > REFERENCE_SURE && estimate->count > 0;
		reference[*b] = sure && r->hinted->block[*b] ? *b : above;
		if (rk_block_forks(r->body, *b))
			review_share(r, *b);
	}
}

// Carried counts for each of the hint's. Where calls are too few to go by, square roots keep one
// hot loop from deciding it.
static double scale_of(const struct review *r)
{
	if (r->evidence->entry.count > 0 && (double)r->hinted->entry >= ENOUGH_CALLS)
		return r->evidence->entry.count / (double)r->hinted->entry;
	double carried = 0, hinted = 0;
	for (uint32_t b = 0; b < r->body->num_blocks; b++) {
		if (!rk_is_anchor(&r->evidence->block[b]))
			continue;
		carried += sqrt(r->evidence->block[b].count);
		hinted += sqrt((double)r->hinted->block[b]);
	}
	return hinted > 0 ? pow(carried / hinted, 2) : 0;
}

static void blend(struct review *r, double weight)
{
	double scale = scale_of(r);
	if (scale <= 0)
		return;
	r->evidence->blended = (float)weight;
	for (uint32_t b = 0; b < r->body->num_blocks; b++) {
		struct rk_estimate *estimate = &r->evidence->block[b];
		double runs = (double)r->hinted->block[b];
		if (rk_estimate_known(estimate))
			estimate->count += weight * (fmin(scale * runs, (double)RK_COUNT_MAX) -
						     estimate->count);
		rk_each_edge (e, r->body, b) {
			float *share = &r->evidence->share[e];
			if (*share >= 0 && runs > 0)
				*share += (float)(weight *
						  ((double)r->hinted->edge[e] / runs - *share));
		}
	}
}

void rk_hint_overrule(const struct rk_hint *hint, uint32_t function, struct rk_evidence *evidence)
{
	struct review r = {hint->flow.program->bodies[function], hint->flow.counts[function],
			   hint->trust[function], evidence};
	drop_contradictions(&r);
	blend(&r, MOST_BLENDED * rk_ramp(hint->overlap, LEAST_OVERLAP, FULL_OVERLAP) *
			  rk_ramp(hint->novelty, 0, FULL_NOVELTY) * certainty(&r, 0));
}
