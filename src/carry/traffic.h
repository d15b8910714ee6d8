// The calls that reach each new function so far, and what their counts rest on.
#pragma once

#include "carry/carry.h"

struct rk_traffic {
	double calls, hinted, guessed; // the last two are parts of the first
	float reach, root;	       // the greatest among the calls
};

// [new function]
struct rk_traffic *rk_traffic_of(struct rk_arena *arena, const struct rk_carry *carry);

// What the count of one block of a new function rests on. The function must have counts.
struct rk_backing rk_carry_backing(const struct rk_carry *carry, uint32_t function, uint32_t block);
