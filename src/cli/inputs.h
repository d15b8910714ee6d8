// What the commands that read builds and carry profiles share.
#pragma once

#include "carry/carry.h"
#include "cli/cli.h"

#define CLI_CARRY_FLAGS \
	FLAG_OLD, FLAG_NEW, FLAG_OLD_SRC, FLAG_NEW_SRC, FLAG_MIN_FIT, FLAG_SIMILARITY, \
		FLAG_DISABLE, FLAG_LIST_STAGES
struct rk_carry_inputs cli_carry_inputs(const struct cli_args *args);
double cli_min_fit(const struct cli_args *args);
// Runs the carry, and warns of what made it poorer than it could be.
RK_CHECKED struct rk_error *
cli_run_carry(struct cli_args *args, const struct rk_carry_inputs *inputs, struct rk_carry *out);
