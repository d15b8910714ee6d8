#include "carry/carry.h"

#include "carry/counting.h"
#include "carry/thin.h"
#include "formats/pack.h"
#include "infer/load.h"
#include "infer/repair.h"

struct rk_error *rk_carry_snapshot(struct rk_binary *binary, const struct rk_tree *sources,
				   const struct rk_carry_inputs *inputs, struct rk_snapshot *out)
{
	for (uint32_t i = 0; i < inputs->num_profiles; i++)
		if (rk_is_pack(inputs->profiles[i]))
			return rk_error_new(
				"%s is a pack already; give the profile that it was made from",
				inputs->profiles[i]);
	struct rk_flow flow;
	RK_TRY(inputs->bind ? inputs->bind(inputs->bind_context, binary, &flow)
			    : rk_flow_load(binary, inputs->profiles, inputs->num_profiles,
					   inputs->min_fit_percent, &flow));
	if (flow.memory_records && binary->pool->warn)
		binary->pool->warn("memory records are not carried; the profile has %u",
				   flow.memory_records);
	// A thin profile keeps its samples as they are, for rk_carry_thicken.
	if (!inputs->options.disabled[RK_STAGE_REPAIR])
		rk_repair_unless_thin(&flow);
	return rk_snapshot_take(&flow, sources, out);
}

static struct rk_error *read_old_build(struct rk_pool *pool, const struct rk_carry_inputs *inputs,
				       struct rk_snapshot *out)
{
	struct rk_tree sources;
	RK_TRY(rk_tree_open_with(inputs->old_sources, inputs->old_revision, inputs->path_maps,
				 &sources));
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open_with(pool, inputs->old_binary, RK_WITH_DEBUG, &inputs->old_debug,
				   &binary));
	return rk_carry_snapshot(&binary, &sources, inputs, out);
}

static struct rk_error *read_pack(struct rk_pool *pool, const struct rk_carry_inputs *inputs,
				  struct rk_snapshot *out)
{
	RK_TRY(rk_pack_read(&rk_pool_caller(pool)->arena, inputs->profiles[0], out));
	// Sources are compared only if both builds have them.
	for (uint32_t file = 0; !inputs->new_sources && file < out->num_files; file++)
		out->files[file] = (struct rk_source_file){.path = out->files[file].path};
	return NULL;
}

struct rk_error *rk_carry_run(struct rk_pool *pool, const struct rk_carry_inputs *inputs,
			      struct rk_carry *out)
{
	*out = (struct rk_carry){0};
	struct rk_tree new_sources;
	RK_TRY(rk_tree_open_with(inputs->new_sources, inputs->new_revision, inputs->path_maps,
				 &new_sources));
	RK_TRY((inputs->old_binary ? read_old_build : read_pack)(pool, inputs, &out->old));
	rk_carry_thicken(pool, out, !inputs->options.disabled[RK_STAGE_REPAIR]);
	if (!out->old.has_sources)
		new_sources = (struct rk_tree){0};
	RK_TRY(rk_binary_open_with(pool, inputs->new_binary, RK_WITH_DEBUG, &inputs->new_debug,
				   &out->binary));
	out->new = &out->binary.program;
	RK_TRY(rk_hints_load(&out->binary, inputs->hints, inputs->num_hints,
			     inputs->min_fit_percent, &out->hints));
	RK_TRY(rk_match_builds(&out->old, out->new, &new_sources, &inputs->options, &out->match));
	return rk_carry_count(out);
}

void rk_carry_close(struct rk_carry *carry)
{
	rk_binary_close(&carry->binary);
}
