// What a profile says of each place in the sources: its weight, its loops' rounds and its odds.
#pragma once

#include "model/flow.h"

#define RK_HOT_PERCENT 0.5

// The instructions of one line, in one function of the binary and one chain of inlined calls.
struct rk_hot_spot {
	rk_keys lines;		// see rk_position_line; its own first, and then those of the calls
	uint32_t host;		// that function, as the key of its name
	double percent, looped; // of the profile; the second lies in loops of the machine code
	double rounds, entries; // of the machine loops that jump back from here
	double tests, rare;	// runs of its other branches, and those that went the rarer way
};

struct rk_file_heat {
	const char *path; // as the debug information has it
	double percent;
};

struct rk_heat {
	RK_VEC(struct rk_file_heat) files;
	RK_VEC(struct rk_hot_spot) spots;
};

RK_CHECKED struct rk_error *rk_heat_of(struct rk_arena *arena, const struct rk_flow *flow,
				       struct rk_heat *out);
// The file whose path ends most like `path`, since a build may have been made elsewhere. Or NULL.
const struct rk_file_heat *rk_heat_find(const struct rk_heat *heat, const char *path);
// How many names at the ends of two paths are the same.
uint32_t rk_paths_shared_end(const char *a, const char *b);
