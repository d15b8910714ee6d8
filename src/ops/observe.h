// Profiles the builds of a trial on its command.
//
// A test run may last a millisecond, which gives a recording nothing. So the command runs copies
// that count every branch, in the place of the real files. It is recorded only if the rewriter
// refuses one of them, or the command fails with the copies. On AArch64 it is always recorded, in
// plain samples, and under an emulator profiling fails.
#pragma once

#include "trial/judge.h"

// The judge must be prepared, and its candidates are used up. `profiles` gets the path of a profile
// for each variant, or NULL if none of its code was seen to run. The files last as long as the
// judge.
RK_CHECKED struct rk_error *rk_observe(struct rk_pool *pool, struct rk_judge *judge,
				       const char **profiles);
