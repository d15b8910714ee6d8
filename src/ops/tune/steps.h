// The steps of `rekindle tune`, and what they share. Only rekindle-tune has them, since they need
// libclang.
#pragma once

#include "base/process.h"
#include "ops/tune/job.h"
#include "tune/train.h"
#include "tune/verify.h"

RK_CHECKED struct rk_error *rk_tune_compiles(const struct rk_tune_job *job, rk_compiles *out);
rk_loop_files rk_tune_parse(const struct rk_tune_job *job, const rk_compiles *compiles);
// Warns of each file that was skipped, and fails if all were.
RK_CHECKED struct rk_error *rk_tune_name_skipped(const struct rk_tune_job *job,
						 const rk_loop_files *files);
// Opens the database and the profile, and fills in all but the root. `mismatch` may come back NULL.
RK_CHECKED struct rk_error *rk_tune_choose(const struct rk_tune_job *job,
					   const struct rk_toolchain *compiler,
					   struct rk_tuning *tuning, const char **mismatch);

// `training` has its path and its progress.
RK_CHECKED struct rk_error *rk_tune_train(const struct rk_tune_job *job, const char *costs,
					  struct rk_training *training, struct rk_trained *out);
// `verification` has only its progress.
RK_CHECKED struct rk_error *rk_tune_suggest(const struct rk_tune_job *job,
					    const rk_compiles *compiles,
					    struct rk_verification *verification,
					    struct rk_tuning *out);
void rk_tune_write_patch(FILE *stream, const struct rk_tuning *tuning);
// Runs a compiler's command with options for its loops. If `done` comes back false, the command is
// still to be run as it is.
RK_CHECKED struct rk_error *rk_tune_launch(const struct rk_tune_job *job, rk_argv command,
					   struct rk_process_result *result, bool *done);
