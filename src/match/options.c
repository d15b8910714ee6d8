#include "match/options.h"

const char *const rk_stage_names[RK_NUM_STAGES] = {
	[RK_STAGE_MOVED_LINES] = "moved-lines",
	[RK_STAGE_EDITED_LINES] = "edited-lines",
	[RK_STAGE_FUNCTION_LINES] = "function-lines",
	[RK_STAGE_RENAMES] = "renames",
	[RK_STAGE_INLINING] = "inlining",
	[RK_STAGE_OPERANDS] = "operands",
	[RK_STAGE_NEIGHBOURS] = "neighbours",
	[RK_STAGE_BRANCH_SHARES] = "branch-shares",
	[RK_STAGE_REPAIR] = "repair",
	[RK_STAGE_LEARNING] = "learning",
	[RK_STAGE_NEW_CODE] = "new-code",
};
