// `cc`. Whatever cannot be tuned is compiled as it is, so the launcher never breaks a build.
#include "tune/launch.h"

#include "cli/tune/steps.h"

static bool has_loops(const rk_loop_files *files)
{
	rk_each (file, files)
		if (file->loops.len)
			return true;
	return false;
}

// Returns whether there was no error.
static bool warn_unless_tuned(struct rk_error *err)
{
	if (!err)
		return true;
	cli_warn("not tuning: %s", err->message);
	rk_error_free(err);
	return false;
}

static struct rk_error *compile_tuned(struct cli_args *args, struct rk_tuning *tuning, bool *done)
{
	struct rk_toolchain compiler;
	if (!warn_unless_tuned(rk_toolchain_identify(
		    &args->arena, tuning->files.data[0].compile->argv.data[0], NULL, &compiler)))
		return NULL;
	const char *mismatch;
	RK_TRY(cli_tune_choose(args, &compiler, tuning, &mismatch));
	rk_changes changes = rk_chosen(&args->arena, &tuning->choices, NULL);
	if (changes.len && mismatch && cli_value(args, FLAG_DB))
		cli_warn("%s", mismatch);
	if (!changes.len || compiler.family != tuning->db->compiler.family ||
	    !rk_compiler_takes_options(&compiler))
		return NULL;
	struct rk_process_result result;
	warn_unless_tuned(
		rk_launch(&args->arena, &tuning->files, &changes, compiler.family, &result, done));
	if (*done) {
		fwrite(result.out.data, 1, result.out.len, stdout);
		fwrite(result.err.data, 1, result.err.len, stderr);
	}
	return NULL;
}

struct rk_error *cli_tune_launch(struct cli_args *args, const cli_words *rest)
{
	rk_compiles compiles = rk_compiles_of(&args->arena, rk_path_real(&args->arena, NULL, "."),
					      (rk_argv){rest->data, rest->len, rest->len});
	struct rk_tuning tuning = {.files = cli_tune_parse(args, &compiles)};
	rk_each (file, &tuning.files)
		if (file->problem)
			cli_warn("not tuning %s: %s", file->compile->path, file->problem);
	bool done = false;
	if (has_loops(&tuning.files))
		RK_TRY(compile_tuned(args, &tuning, &done));
	return done ? NULL : cli_tune_execute(&args->arena, *rest);
}
