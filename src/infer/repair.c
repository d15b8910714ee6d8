#include "infer/repair.h"

#include "infer/infer.h"

#include "infer/balance.h"

#include <math.h>

// A profile is sparse if more than this share of its blocks that ran do not conserve flow.
#define SPARSE_SHARE 0.3
// A count that was recorded did happen, while one that is missing may have been lost.
#define RECORDED_FLOOR 1.0
#define RECORDED_CEILING 0.1
#define MISSING_CEILING 0.15

static uint32_t count_unbalanced(const struct rk_body *body, const struct rk_counts *counts,
				 uint64_t *ran)
{
	uint32_t unbalanced = 0;
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		*ran += counts->block[b] > 0;
		unbalanced += counts->block[b] && !rk_counts_conserved(body, counts, b);
	}
	return unbalanced;
}

static struct rk_estimate recorded(uint64_t count)
{
	return (struct rk_estimate){(double)count, (float)RECORDED_FLOOR,
				    (float)(count ? RECORDED_CEILING : MISSING_CEILING)};
}

static void fill_gaps(const struct rk_body *body, struct rk_counts *counts)
{
	RK_SCRATCH scratch = {0};
	struct rk_estimate *blocks = rk_arena_array(&scratch, struct rk_estimate, body->num_blocks);
	struct rk_estimate *edges = rk_arena_array(&scratch, struct rk_estimate, body->num_edges);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		blocks[b] =
			(struct rk_estimate){(double)counts->block[b], (float)RECORDED_FLOOR, 0};
	for (uint32_t e = 0; e < body->num_edges; e++)
		edges[e] = recorded(counts->edge[e]);
	rk_balance(body, &(struct rk_targets){recorded(counts->entry), blocks, edges}, counts);
	float *even = rk_arena_array(&scratch, float, body->num_edges);
	for (uint32_t e = 0; e < body->num_edges; e++)
		even[e] = 1.0F / (float)rk_block_degree(body, body->edges[e].from);
	rk_connect(body, even, rk_arena_array(&scratch, bool, body->num_blocks), counts);
}

static void repair_function(void *context, struct rk_worker *worker, uint32_t f)
{
	struct rk_flow *flow = context;
	const struct rk_body *body = flow->binary->bodies[f];
	struct rk_counts *counts = flow->counts[f];
	uint64_t ran = 0;
	if (!counts || counts->opaque || !count_unbalanced(body, counts, &ran))
		return;
	fill_gaps(body, counts);
	rk_call_list targets = counts->calls;
	rk_infer_calls(&worker->arena, body, &targets, counts);
}

void rk_repair(struct rk_flow *flow)
{
	uint32_t num_functions = rk_binary_num_functions(flow->binary);
	uint64_t ran = 0, unbalanced = 0;
	for (uint32_t f = 0; f < num_functions; f++)
		if (flow->counts[f] && !flow->counts[f]->opaque)
			unbalanced +=
				count_unbalanced(flow->binary->bodies[f], flow->counts[f], &ran);
	flow->sparse |= (double)unbalanced > SPARSE_SHARE * (double)ran;
	rk_pool_run(flow->binary->pool, "repairing the profile", num_functions, repair_function,
		    flow);
}
