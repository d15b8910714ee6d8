// The branches of one counted path: which way each went, and which of them were a foregone
// conclusion on that path.
#pragma once

#include "model/counted/read.h"

enum rk_branch_way {
	RK_WAY_FALLS,
	RK_WAY_JUMPS,
	RK_WAY_CASE, // of a jump table
};

struct rk_path_branch {
	uint32_t insn;
	enum rk_branch_way way;
	uint32_t block; // where it leads, or RK_NONE if out of the function
	// The earlier branch whose outcome settles this one's, or else the instruction that set the
	// constant which this one tests. RK_NONE if there is neither.
	uint32_t decided_by;
	bool by_constant;
};

typedef RK_VEC(struct rk_path_branch) rk_path_branches;

rk_path_branches rk_branches_of_path(struct rk_arena *arena, const struct rk_binary *binary,
				     const struct rk_counted_function *function, uint32_t number);
