// Guesses which new functions are called through pointers, which no call site shows.
#pragma once

#include "match/evidence.h"

struct rk_override {
	uint32_t function; // in the new build
	uint64_t calls;
	float reach; // how likely it is to be called at all
};

typedef RK_VEC(struct rk_override) rk_override_list;

rk_override_list rk_guess_overrides(struct rk_arena *arena, const struct rk_match *match);
