// `cc`. Whatever cannot be tuned is compiled as it is, so the launcher never breaks a build.
#include "tune/launch.h"

#include "ops/tune/steps.h"

static bool has_loops(const rk_loop_files *files)
{
	rk_each (file, files)
		if (file->loops.len)
			return true;
	return false;
}

// Returns whether there was no error.
static bool warn_unless_tuned(const struct rk_tune_job *job, struct rk_error *err)
{
	if (!err)
		return true;
	rk_warn(job->pool, "not tuning: %s", err->message);
	rk_error_free(err);
	return false;
}

static struct rk_error *compile_tuned(const struct rk_tune_job *job, struct rk_tuning *tuning,
				      struct rk_process_result *result, bool *done)
{
	struct rk_toolchain compiler;
	if (!warn_unless_tuned(job, rk_toolchain_identify(
					    job->arena, tuning->files.data[0].compile->argv.data[0],
					    NULL, &compiler)))
		return NULL;
	const char *mismatch;
	RK_TRY(rk_tune_load_heat(job, &tuning->heat));
	RK_TRY(rk_tune_choose(job, &compiler, tuning, &mismatch));
	rk_changes changes = rk_chosen(job->arena, &tuning->choices, NULL);
	if (changes.len && mismatch && job->db)
		rk_warn(job->pool, "%s", mismatch);
	if (!changes.len || compiler.family != tuning->db->compiler.family ||
	    !rk_compiler_takes_options(&compiler))
		return NULL;
	warn_unless_tuned(job, rk_launch(job->arena, &tuning->files, &changes, compiler.family,
					 result, done));
	return NULL;
}

struct rk_error *rk_tune_launch(const struct rk_tune_job *job, rk_argv command,
				struct rk_process_result *result, bool *done)
{
	rk_compiles compiles =
		rk_compiles_of(job->arena, rk_path_real(job->arena, NULL, "."), command);
	struct rk_tuning tuning = {.files = rk_tune_parse(job, &compiles, NULL)};
	rk_each (file, &tuning.files)
		if (file->problem)
			rk_warn(job->pool, "not tuning %s: %s", file->compile->path, file->problem);
	*done = false;
	return has_loops(&tuning.files) ? compile_tuned(job, &tuning, result, done) : NULL;
}
