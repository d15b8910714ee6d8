// How much of a profile's weight falls on each source line.
#pragma once

#include "model/flow.h"

struct rk_line_heat {
	uint32_t line;
	double percent;
};

struct rk_file_heat {
	const char *path; // as the debug information has it
	RK_VEC(struct rk_line_heat) lines;
};

typedef RK_VEC(struct rk_file_heat) rk_heat;

// Inlined code counts for its own line, and for those of the calls that brought it in.
RK_CHECKED struct rk_error *rk_heat_of(struct rk_arena *arena, const struct rk_flow *flow,
				       rk_heat *out);
// The file whose path ends most like `path`, since a build may have been made elsewhere. Or NULL.
const struct rk_file_heat *rk_heat_find(const rk_heat *heat, const char *path);
double rk_heat_between(const struct rk_file_heat *file, uint32_t first_line, uint32_t last_line);
