// A flow as viewers of profiles want it: the instructions that ran, with their addresses and inline
// stacks, and the calls that they made.
#pragma once

#include "binary/binary.h"
#include "model/flow.h"

struct rk_executed {
	uint64_t address, count;
	const struct rk_insn *insn;
	rk_call_list calls; // those with a count and a known callee
};

typedef RK_VEC(struct rk_executed) rk_executed_list;

// Empty if the function did not run. The flow must be of a binary.
rk_executed_list rk_flow_executed(struct rk_arena *arena, const struct rk_flow *flow,
				  uint32_t function);
// Fails unless the flow is of a binary, and some instruction ran.
RK_CHECKED struct rk_error *rk_flow_require_executed(const struct rk_flow *flow);
// The position's source file, or NULL.
const char *rk_flow_file(const struct rk_flow *flow, const struct rk_position *position);
// Where a function is declared, as far as that is known.
struct rk_position rk_flow_declared(const struct rk_flow *flow, uint32_t function);

// For each function, the instructions that one call of it runs on average, with those of its
// callees. A profile has no stacks, so every call is taken to cost the same. Functions that call
// one another in a circle count as one, and `circle` gives them the same number.
struct rk_call_costs {
	double *per_call;
	uint32_t *circle;
};

struct rk_call_costs rk_call_costs_of(struct rk_arena *arena, const struct rk_flow *flow);
