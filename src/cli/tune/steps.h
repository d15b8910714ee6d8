// The steps of `rekindle tune`, and what they share.
#pragma once

#include "cli/tune.h"
#include "report/tune.h"

// `flags` are the compiler's, from after `--`.
RK_CHECKED struct rk_error *cli_tune_compiles(struct cli_args *args, const cli_words *flags,
					      rk_compiles *out);
rk_loop_files cli_tune_parse(struct cli_args *args, const rk_compiles *compiles);
// Warns of each file that was skipped, and fails if all were.
RK_CHECKED struct rk_error *cli_tune_name_skipped(const rk_loop_files *files);
// Opens the database and the profile, and fills in all but the root. `mismatch` may come back NULL.
RK_CHECKED struct rk_error *cli_tune_choose(struct cli_args *args,
					    const struct rk_toolchain *compiler,
					    struct rk_tuning *tuning, const char **mismatch);

RK_CHECKED struct rk_error *cli_tune_train(struct cli_args *args, const cli_words *rest);
RK_CHECKED struct rk_error *cli_tune_suggest(struct cli_args *args, const cli_words *rest,
					     bool apply);
RK_CHECKED struct rk_error *cli_tune_launch(struct cli_args *args, const cli_words *rest);
