#include "model/flow.h"

#include <math.h>

struct rk_flow rk_flow_new(struct rk_program *program)
{
	struct rk_arena *arena = &rk_pool_caller(program->pool)->arena;
	return (struct rk_flow){
		.program = program,
		.counts = rk_arena_array(arena, struct rk_counts *, rk_num_functions(program))};
}

double rk_flow_fit_percent(const struct rk_flow *flow)
{
	return flow->checked > 0 ? 100 * flow->fitting / flow->checked : 0;
}

struct rk_error *rk_flow_require_fit(const struct rk_flow *flow, const struct rk_records *records,
				     double min_percent)
{
	const char *path = flow->program->path;
	const char *places = records->samples ? "instructions" : "branches and calls";
	double percent = rk_flow_fit_percent(flow);
	if (!records->list.len && records->memory.len)
		return rk_error_new("%s holds only memory records, and no branches or samples",
				    records->path);
	if (!records->list.len && records->counted)
		return rk_error_new("%s has no counts: nothing that was instrumented ran, or no "
				    "sample was taken",
				    records->path);
	if (percent <= 0)
		return rk_error_new("%s: 0%% of its counts lie on %s of %s; give "
				    "the binary that was profiled",
				    records->path, places, path);
	if (percent >= min_percent)
		return NULL;
	return rk_error_new("%s: only %.1f%% of its counts lie on %s of %s, and "
			    "%g%% are needed. Is that "
			    "the very build that was profiled, or are old and new swapped? "
			    "--min-fit PERCENT lowers the bar",
			    records->path, floor(percent * 10) / 10, places, path, min_percent);
}

uint64_t *rk_flow_incoming(struct rk_arena *arena, const struct rk_flow *flow)
{
	uint64_t *incoming = rk_arena_array(arena, uint64_t, rk_num_functions(flow->program));
	for (uint32_t f = 0; f < rk_num_functions(flow->program); f++) {
		if (!flow->counts[f])
			continue;
		rk_each (call, &flow->counts[f]->calls)
			if (rk_call_enters(flow->program->bodies[f], call))
				incoming[call->callee] =
					rk_count_add(incoming[call->callee], call->count);
	}
	return incoming;
}
