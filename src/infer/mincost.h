// The cheapest circulation in a network whose arcs each have a flow that they would like to carry.
#pragma once

#include "base/vec.h"

// Leaving `target` costs `below` or `above` for each unit, but only a quarter of that within
// `slack` of it. Flow is never negative and has no upper limit.
struct rk_flow_arc {
	uint32_t from, to;
	int32_t below, above;
	int64_t target, slack;
	// Below `reserve`, which is at most `target - slack`, a unit costs `steep`, no less than
	// `below`.
	int64_t reserve;
	int32_t steep;
	int64_t flow; // the result
};

// Targets must stay below this, so that no sum of them overflows.
#define RK_MAX_TARGET ((int64_t)1 << 40)

// Sets each arc's flow so that as much enters each node as leaves it.
void rk_mincost_solve(struct rk_flow_arc *arcs, uint32_t num_arcs, uint32_t num_nodes);
