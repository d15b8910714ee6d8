// Lays a profile's spots over the loops and functions of the sources.
#pragma once

#include "tune/heat.h"
#include "tune/loops.h"

// Of the weight that lies in loops of the machine code. All are percents of the whole profile.
struct rk_loop_coverage {
	double looped;
	double by_loop;	    // in a loop that has options of its own to try
	double by_function; // otherwise, in a function that has
};

// Fills in the `usage` of every loop and function.
void rk_usage_find(struct rk_arena *arena, const struct rk_heat *heat, rk_loop_files *files);
// Once the candidates are marked.
struct rk_loop_coverage rk_usage_coverage(const struct rk_heat *heat, rk_loop_files *files);
