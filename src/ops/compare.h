// Judges two builds on one command.
#pragma once

#include "trial/judge.h"

// Both are programs, libraries or folders of them. The command runs the baseline where it lies.
RK_CHECKED struct rk_error *rk_compare(struct rk_pool *pool, const char *baseline,
				       const char *candidate, const struct rk_rules *rules,
				       struct rk_comparison *out);
