// What the commands that read builds and carry profiles share.
#pragma once

#include "carry/carry.h"
#include "cli/cli.h"

#define CLI_CARRY_FLAGS \
	FLAG_OLD, FLAG_NEW, FLAG_OLD_SRC, FLAG_NEW_SRC, FLAG_REPO, FLAG_OLD_REV, FLAG_NEW_REV, \
		FLAG_PATH_MAP, FLAG_OLD_DEBUG, FLAG_NEW_DEBUG, FLAG_DEBUG_DIR, FLAG_MIN_FIT, \
		FLAG_SIMILARITY, FLAG_DISABLE, FLAG_LIST_STAGES
struct rk_carry_inputs cli_carry_inputs(struct cli_args *args);
double cli_min_fit(const struct cli_args *args);
// Runs the carry, and warns of what made it poorer than it could be.
RK_CHECKED struct rk_error *
cli_run_carry(struct cli_args *args, const struct rk_carry_inputs *inputs, struct rk_carry *out);

// For commands that read one build: --binary, and what helps to find its debug file and sources.
#define CLI_BINARY_FLAGS FLAG_BINARY, FLAG_DEBUG, FLAG_DEBUG_DIR
#define CLI_BUILD_FLAGS CLI_BINARY_FLAGS, FLAG_SRC, FLAG_PATH_MAP
// `sources` may be NULL. `binary` must be all zeros; close it after a failure too.
RK_CHECKED struct rk_error *cli_open_build(struct cli_args *args, enum rk_detail detail,
					   struct rk_binary *binary, struct rk_tree *sources);
// Warns of debug information and sources that the snapshot lacks. `sources` may be NULL.
void cli_warn_of_snapshot(const struct rk_snapshot *snapshot, const char *binary,
			  const char *sources);
