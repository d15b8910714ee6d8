// What a user may choose about matching.
#pragma once

#include "source/similarity.h"

// Each can be switched off, to measure what it earns.
enum rk_stage {
	RK_STAGE_MOVED_LINES,
	RK_STAGE_EDITED_LINES,
	RK_STAGE_FUNCTION_LINES,
	RK_STAGE_RENAMES,
	RK_STAGE_INLINING,
	RK_STAGE_OPERANDS,
	RK_STAGE_NEIGHBOURS,
	RK_STAGE_BRANCH_SHARES,
	RK_STAGE_REPAIR,
	RK_STAGE_LEARNING,
	RK_STAGE_NEW_CODE,
	RK_NUM_STAGES
};

extern const char *const rk_stage_names[RK_NUM_STAGES];

// All zeros is the default.
struct rk_match_options {
	enum rk_metric metric;
	bool disabled[RK_NUM_STAGES];
};
