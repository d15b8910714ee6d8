// From groups of flags that several commands take to the options of operations. A mistake ends the
// run with status 2.
#pragma once

#include "cli/cli.h"
#include "model/values/study.h"
#include "ops/carry_job.h"

#define CLI_BINARY_FLAGS FLAG_BINARY, FLAG_DEBUG, FLAG_DEBUG_DIR, FLAG_MODULE
#define CLI_BUILD_FLAGS CLI_BINARY_FLAGS, FLAG_BUILD_DIR, FLAG_SRC, FLAG_PATH_MAP
struct rk_build cli_build(struct cli_args *args);
// That of --new.
struct rk_build cli_new_build(struct cli_args *args);

#define CLI_FORMAT_FLAGS FLAG_FORMAT, FLAG_LIST_FORMATS, FLAG_SYMBOL_ORDER, FLAG_COMPILER_VERSION
// It has the streams of the outputs that are open by now.
struct rk_writing cli_writing(struct cli_args *args);

#define CLI_CARRY_FLAGS \
	FLAG_OLD, FLAG_NEW, FLAG_OLD_BUILD, FLAG_NEW_BUILD, FLAG_OLD_SRC, FLAG_NEW_SRC, FLAG_HINT, \
		FLAG_REPO, FLAG_OLD_REV, FLAG_NEW_REV, FLAG_PATH_MAP, FLAG_OLD_DEBUG, \
		FLAG_NEW_DEBUG, FLAG_DEBUG_DIR, FLAG_MODULE, FLAG_MIN_FIT, FLAG_SIMILARITY, \
		FLAG_DISABLE, FLAG_LIST_STAGES
struct rk_carry_job cli_carry_job(struct cli_args *args);
// Which parameters of a value profile are candidates.
struct rk_study_options cli_study(const struct cli_args *args);
