// The steps of `rekindle tune`, and what they share. Only rekindle-tune has them, since they need
// libclang.
#pragma once

#include "base/process.h"
#include "ops/tune/job.h"
#include "tune/train.h"
#include "tune/verify.h"

RK_CHECKED struct rk_error *rk_tune_compiles(const struct rk_tune_job *job, rk_compiles *out);
// Leaves `heat` NULL if there is no profile.
RK_CHECKED struct rk_error *rk_tune_load_heat(const struct rk_tune_job *job,
					      const struct rk_heat **heat);
// The sources in order, and then the headers that are hot in `heat`, which may be NULL.
rk_loop_files rk_tune_parse(const struct rk_tune_job *job, const rk_compiles *compiles,
			    const struct rk_heat *heat);
// Warns of each file that was skipped, and fails if all were.
RK_CHECKED struct rk_error *rk_tune_name_skipped(const struct rk_tune_job *job,
						 const rk_loop_files *files);
// Opens the database, and makes the choices for the files and the heat. `mismatch` may come back
// NULL.
RK_CHECKED struct rk_error *rk_tune_choose(const struct rk_tune_job *job,
					   const struct rk_toolchain *compiler,
					   struct rk_tuning *tuning, const char **mismatch);

// `training` has its path and its progress.
RK_CHECKED struct rk_error *rk_tune_train(const struct rk_tune_job *job, const char *costs,
					  struct rk_training *training, struct rk_trained *out);
// `verification` has only its two hooks.
RK_CHECKED struct rk_error *rk_tune_suggest(const struct rk_tune_job *job,
					    const rk_compiles *compiles,
					    struct rk_verification *verification,
					    struct rk_tuning *out);
// Adds what a search found to the database, and saves that.
RK_CHECKED struct rk_error *rk_tune_learn(const struct rk_tune_job *job,
					  const struct rk_tuning *tuning);
void rk_tune_write_patch(FILE *stream, const struct rk_tuning *tuning);
// Runs a compiler's command with options for its loops. If `done` comes back false, the command is
// still to be run as it is.
RK_CHECKED struct rk_error *rk_tune_launch(const struct rk_tune_job *job, rk_argv command,
					   struct rk_process_result *result, bool *done);
