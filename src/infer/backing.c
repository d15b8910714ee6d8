// A count is carried as far as the block's own estimate covers it. The rest is what the ways into
// the block make it, and a branch passes on no more certainty than it has itself:
//
//	estimate 1000, count 1000		carried
//	 -> a hinted branch -> count 900	hinted
//	 -> a predicted branch -> count 600	guessed
//	 -> estimate 1000, count 1000		carried again
//
// A loop's header has its trips from the branches that lead back to it, so there are two sweeps.
#include "infer/backing.h"

#include "base/tuned.h"

#include <math.h>

enum {
	SWEEPS = 2
};

// The backing of what leaves a block by any one edge.
static struct rk_backing pass_on(const struct rk_odds *odds, uint32_t b, struct rk_backing backing)
{
	if (rk_block_degree(odds->body, b) < 2)
		return backing;
	float open = odds->evidence->by_layout[b] ? 1
						  : 1 - (float)rk_share_trust(odds->evidence, b),
	      guessed = open * (1 - odds->evidence->hint_weight[b]),
	      carried = (1 - backing.hinted - backing.guessed) * (1 - open);
	backing.guessed += (1 - backing.guessed) * guessed;
	backing.hinted = fmaxf(1 - carried - backing.guessed, 0);
	return backing;
}

static struct rk_backing trace_block(const struct rk_odds *odds, const float *probability,
				     const struct rk_counts *counts, const struct rk_backing *all,
				     uint32_t b)
{
	const struct rk_body *body = odds->body;
	const struct rk_backing *entry = &odds->evidence->entry_backing;
	double count = (double)counts->block[b], entering = b ? 0 : (double)counts->entry,
	       hinted = entering * entry->hinted, guessed = entering * entry->guessed;
	struct rk_backing own = {.reach = odds->reach[b], .root = b ? 0 : entry->root};
	rk_each_member (e, &body->incoming, b) {
		uint32_t from = body->edges[*e].from;
		struct rk_backing way = pass_on(odds, from, all[from]);
		hinted += (double)counts->edge[*e] * way.hinted;
		guessed += (double)counts->edge[*e] * way.guessed;
		if (rk_edge_goes_back(&odds->shape, &body->edges[*e]))
			continue;
		own.expected += way.expected * probability[*e];
		own.root = fmaxf(own.root, counts->edge[*e] ? way.root : 0);
	}
	own.expected = fmaxf(own.expected, (float)count);
	const struct rk_estimate *estimate = &odds->evidence->block[b];
	own.looped = odds->shape.depth[b] > 0;
	own.settled = rk_is_anchor(estimate);
	if (own.settled)
		own.expected = (float)count;
	if (count <= 0)
		return own;
	double open = rk_is_anchor(estimate) ? fmax(1 - COVERED * estimate->count / count, 0) : 1;
	// Estimates that were scaled to the callers' count are as good as that count.
	struct rk_backing covered = odds->evidence->rescaled ? *entry : (struct rk_backing){0};
	covered.hinted += odds->evidence->blended * (1 - covered.hinted - covered.guessed);
	own.hinted = (float)(open * hinted / count + (1 - open) * covered.hinted);
	own.guessed = (float)(open * guessed / count + (1 - open) * covered.guessed);
	float firm = (float)count * (1 - own.guessed);
	own.root = own.guessed < 0.5F ? firm : fmaxf(own.root, firm);
	return own;
}

void rk_trace_backing(const struct rk_odds *odds, const float *probability,
		      const struct rk_counts *counts, struct rk_backing *out)
{
	for (unsigned sweep = 0; sweep < SWEEPS; sweep++)
		rk_each (b, &odds->shape.order)
			out[*b] = trace_block(odds, probability, counts, out, *b);
}
