// `rekindle tune` checks its arguments, and hands them to rekindle-tune. That is this same program
// with cli/tune/ and libclang linked in, which the other commands need not load.
#pragma once

#include "cli/cli.h"

enum cli_tune_step {
	TUNE_TRAIN,
	TUNE_SUGGEST,
	TUNE_APPLY,
	TUNE_CC,
	NUM_TUNE_STEPS
};

// Null in rekindle itself. `rest` is what follows `--`, or for `cc` the compiler's command.
__attribute__((weak)) struct rk_error *cli_tune_run(struct cli_args *args, enum cli_tune_step step,
						    const rk_names *rest);
// Becomes that program, and returns only if it cannot.
RK_CHECKED struct rk_error *cli_tune_execute(struct rk_arena *arena, rk_names words);
