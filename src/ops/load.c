#include "ops/load.h"

#include "infer/repair.h"
#include "infer/samples.h"
#include "model/place.h"

struct rk_error *rk_flow_of(struct rk_binary *binary, struct rk_profile *profile,
			    double min_fit_percent, struct rk_flow *out)
{
	if (profile->model == RK_MODEL_SNAPSHOT) {
		// The flow points into the pack.
		rk_arena_adopt(&rk_pool_caller(binary->pool)->arena, &profile->arena);
		return rk_pack_flow(profile, binary, out);
	}
	if (profile->model != RK_MODEL_RECORDS)
		return rk_profile_refusal(profile);
	RK_TRY(rk_records_place(&profile->arena, binary, &profile->records));
	return rk_flow_from_records(binary, &profile->records, min_fit_percent, out);
}

struct rk_error *rk_flow_add_up(struct rk_binary *binary, rk_addends inputs, double min_fit_percent,
				struct rk_flow *out)
{
	struct rk_summing summing = {inputs, .binary = binary, .min_fit_percent = min_fit_percent};
	RK_CLEANUP(rk_profile_close) struct rk_profile sum = {0};
	RK_TRY(inputs.len == 1 ? rk_addend_read(inputs.data, &sum)
			       : rk_profiles_add(binary->pool, &summing, &sum));
	// Each part of a sum has shown that it fits.
	return rk_flow_of(binary, &sum, inputs.len == 1 ? min_fit_percent : 0, out);
}

struct rk_error *rk_flow_load(struct rk_binary *binary, const rk_names *paths,
			      struct rk_profile *first, double min_fit_percent, struct rk_flow *out)
{
	RK_SCRATCH scratch = {0};
	return rk_flow_add_up(binary, rk_addends_of(&scratch, paths, first), min_fit_percent, out);
}

struct rk_error *rk_snapshot_of(struct rk_flow *flow, const struct rk_build *build, bool repair,
				struct rk_snapshot *out)
{
	struct rk_pool *pool = flow->program->pool;
	struct rk_tree sources;
	RK_TRY(rk_build_sources(build, &sources));
	if (flow->memory_records)
		rk_warn(pool, "memory records are not carried; the profile has %u",
			flow->memory_records);
	// A thin profile keeps its samples as they are, for rk_carry_thicken.
	if (repair)
		rk_repair_unless_thin(flow);
	return rk_snapshot_take(flow, &sources, out);
}
