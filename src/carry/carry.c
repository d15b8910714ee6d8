#include "carry/carry.h"

#include "carry/counting.h"
#include "infer/load.h"
#include "infer/repair.h"

static struct rk_error *take_snapshot(struct rk_pool *pool, const struct rk_carry_inputs *inputs,
				      const struct rk_tree *sources, struct rk_snapshot *out)
{
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open(pool, inputs->old_binary, RK_WITH_DEBUG, &binary));
	struct rk_flow flow;
	RK_TRY(rk_flow_load(&binary, inputs->profiles, inputs->num_profiles,
			    inputs->min_fit_percent, &flow));
	if (!inputs->options.disabled[RK_STAGE_REPAIR])
		rk_repair(&flow);
	return rk_snapshot_take(&flow, sources, out);
}

struct rk_error *rk_carry_run(struct rk_pool *pool, const struct rk_carry_inputs *inputs,
			      struct rk_carry *out)
{
	*out = (struct rk_carry){0};
	struct rk_tree old_sources, new_sources;
	RK_TRY(rk_tree_open(inputs->old_sources, &old_sources));
	RK_TRY(rk_tree_open(inputs->new_sources, &new_sources));
	RK_TRY(take_snapshot(pool, inputs, &old_sources, &out->old));
	RK_TRY(rk_binary_open(pool, inputs->new_binary, RK_WITH_DEBUG, &out->new));
	RK_TRY(rk_match_builds(&out->old, &out->new, &new_sources, &inputs->options, &out->match));
	return rk_carry_count(out);
}

void rk_carry_close(struct rk_carry *carry)
{
	rk_binary_close(&carry->new);
}
