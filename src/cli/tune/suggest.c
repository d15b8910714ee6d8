// `suggest`, and `apply`, which goes on from there.
#include "cli/guard.h"
#include "cli/tune/steps.h"
#include "report/report.h"
#include "report/words.h"
#include "tune/edit.h"
#include "tune/launch.h"
#include "tune/screen.h"
#include "tune/verify.h"

enum {
	DEFAULT_ROUNDS = 18,
	LEAST_ROUNDS = 6, // fewer cannot give 95% confidence
	DEFAULT_BUDGET = 600,
};

static bool holds(const char *folder, const char *path)
{
	return strcmp(folder, path) == 0 || rk_path_inside(folder, path);
}

// The current folder if any source lies in it, and else the one that holds them all.
static struct rk_error *find_root(struct cli_args *args, const rk_compiles *compiles,
				  const char **root)
{
	const char *given = cli_value(args, FLAG_SRC);
	if (given && !rk_is_directory(given))
		return rk_error_new("--src %s is not a folder", given);
	*root = rk_path_real(&args->arena, NULL, given ? given : ".");
	const char *build =
		rk_path_real(&args->arena, NULL, cli_value(args, FLAG_COMPILE_COMMANDS) ?: "/");
	rk_each (compile, compiles)
		if (holds(*root, compile->path) && (given || strcmp(*root, build) != 0))
			return NULL;
	if (given)
		return rk_error_new("--src %s holds none of the sources, such as %s", given,
				    compiles->data[0].path);
	*root = rk_path_join(&args->arena, compiles->data[0].path, "..");
	if (cli_value(args, FLAG_COMPILE_COMMANDS))
		while (!holds(*root, compiles->data[0].directory))
			*root = rk_path_join(&args->arena, *root, "..");
	rk_each (compile, compiles)
		while (!holds(*root, compile->path))
			*root = rk_path_join(&args->arena, *root, "..");
	return NULL;
}

static void show_measurement(const rk_changes *changes, const struct rk_paired *paired)
{
	RK_SCRATCH scratch = {0};
	const struct rk_choice *first = changes->data[0];
	fprintf(stderr, "%s:%u%s: %s\n",
		rk_printable(&scratch, rk_str(rk_path_base(first->file->compile->path))),
		first->loop->line,
		changes->len > 1 ? rk_format(&scratch, " and %u more", changes->len - 1) : "",
		!paired		      ? "does not build"
		: paired->same_output ? rk_paired_text(&scratch, paired)
				      : "changes the output");
}

static struct rk_error *plan_verification(struct cli_args *args, const cli_words *command,
					  const char *root, struct rk_verification *out)
{
	struct rk_arena *arena = &args->arena;
	const char *here = rk_path_real(arena, NULL, "."), *build = cli_value(args, FLAG_BUILD),
		   *folder = cli_value(args, FLAG_COMPILE_COMMANDS);
	*out = (struct rk_verification){
		root,
		holds(root, here) ? here : root,
		.command = {command->data, command->len, command->len},
		.rounds = cli_count(args, FLAG_ROUNDS, LEAST_ROUNDS, 10000, DEFAULT_ROUNDS),
		.budget = cli_count(args, FLAG_BUDGET, 0, UINT32_MAX, DEFAULT_BUDGET),
		.progress = show_measurement};
	if (folder) {
		folder = rk_path_real(arena, NULL, folder);
		folder = rk_is_directory(folder) ? folder : rk_path_join(arena, folder, "..");
	}
	if (build) {
		rk_argv_split(arena, &out->build, "sh -c");
		rk_push(arena, &out->build, build);
	} else {
		out->build = rk_usual_build(arena, out->start,
					    folder && holds(root, folder) ? folder : NULL);
	}
	return out->build.len
		       ? NULL
		       : rk_error_new("cannot tell how to build a copy of %s; give --build COMMAND",
				      root);
}

static void limit(struct cli_args *args, struct rk_tuning *tuning, bool apply)
{
	uint32_t left = cli_count(args, FLAG_TOPN, 1, UINT32_MAX, UINT32_MAX);
	rk_changes changes = rk_chosen(&args->arena, &tuning->choices, NULL);
	rk_each (change, &changes)
		if (apply && !rk_path_inside(tuning->root, (*change)->file->compile->path))
			(*change)->verdict = RK_OUTSIDE_ROOT;
		else if (left)
			left--;
		else
			(*change)->verdict = RK_BEYOND_TOP;
}

static void write_patch(struct cli_args *args, FILE *stream, const struct rk_tuning *tuning)
{
	rk_changes changes = rk_chosen(&args->arena, &tuning->choices, NULL);
	rk_each (file, &tuning->files)
		rk_edit_patch(stream, file, rk_path_inside(tuning->root, file->compile->path),
			      &changes, tuning->db->compiler.family);
	if (changes.len && strcmp(tuning->root, rk_path_real(&args->arena, NULL, ".")) != 0)
		fprintf(stderr, "Apply the patch in %s\n",
			rk_printable(&args->arena, rk_str(tuning->root)));
}

static void check_usage(struct cli_args *args, const cli_words *rest, bool apply)
{
	bool verifies = cli_value(args, FLAG_VERIFY);
	if (apply)
		cli_required(args, FLAG_OUTPUT);
	if (verifies && !rest->len)
		cli_usage_error(args, "--verify needs a benchmark's command after --");
	if (!verifies && (cli_value(args, FLAG_BUILD) || cli_value(args, FLAG_ROUNDS) ||
			  cli_value(args, FLAG_BUDGET)))
		cli_usage_error(args, "--build, --rounds and --budget need --verify");
	if (!verifies && rest->len && *rest->data[0] != '-')
		cli_usage_error(args, "'%s' is not a compiler's flag; a benchmark needs --verify",
				rest->data[0]);
}

static struct rk_error *choose(struct cli_args *args, const rk_compiles *compiles,
			       struct rk_tuning *tuning)
{
	struct rk_toolchain compiler;
	RK_TRY(rk_error_wrap(rk_toolchain_identify(&args->arena, compiles->data[0].argv.data[0],
						   compiles->data[0].directory, &compiler),
			     "asking the compiler for its version; --compiler names another"));
	tuning->files = cli_tune_parse(args, compiles);
	RK_TRY(cli_tune_name_skipped(&tuning->files));
	const char *mismatch;
	RK_TRY(cli_tune_choose(args, &compiler, tuning, &mismatch));
	if (mismatch)
		cli_warn("%s", mismatch);
	if (!rk_launch_applies(&compiles->data[0].argv))
		cli_warn("the options were trained at -O3, but %s is not compiled for speed",
			 compiles->data[0].path);
	if (tuning->profiled && tuning->choices.len && tuning->choices.data[0].heat <= 0)
		cli_warn("none of the profile's weight falls on a loop in these sources");
	return NULL;
}

static struct rk_error *screen(struct cli_args *args, struct rk_tuning *tuning)
{
	rk_changes changes = rk_chosen(&args->arena, &tuning->choices, NULL);
	RK_TRY(rk_screen(&args->pool, &tuning->files, &tuning->choices,
			 tuning->db->compiler.family));
	bool *tried = rk_arena_array(&args->arena, bool, tuning->files.len), any_compiles = false;
	rk_each (change, &changes) {
		const struct rk_loop_file *file = (*change)->file;
		if (file->problem && !tried[file - tuning->files.data])
			cli_warn("skipping %s: %s", file->compile->path, file->problem);
		tried[file - tuning->files.data] = true;
		any_compiles |= !file->problem;
	}
	return any_compiles || !changes.len
		       ? NULL
		       : rk_error_new("no file that would change compiles with its command");
}

struct rk_error *cli_tune_suggest(struct cli_args *args, const cli_words *rest, bool apply)
{
	check_usage(args, rest, apply);
	bool verifies = cli_value(args, FLAG_VERIFY);
	rk_compiles compiles = {0};
	RK_TRY(cli_tune_compiles(args, verifies ? &(cli_words){0} : rest, &compiles));
	rk_each (compile, &compiles)
		cli_guard_input(args, compile->path);
	struct rk_tuning tuning = {0};
	RK_TRY(find_root(args, &compiles, &tuning.root));
	struct rk_verification verification = {0};
	if (verifies)
		RK_TRY(plan_verification(args, rest, tuning.root, &verification));
	RK_CLEANUP(rk_output_close) struct rk_output patch = {0}, json = {0};
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &patch));
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));

	RK_TRY(choose(args, &compiles, &tuning));
	limit(args, &tuning, apply);
	verification.family = tuning.db->compiler.family;
	if (apply)
		RK_TRY(screen(args, &tuning));
	rk_changes changes = rk_chosen(&args->arena, &tuning.choices, NULL);
	if (verifies)
		RK_TRY(rk_verify(&verification, &changes, &tuning.verified));

	if (apply)
		write_patch(args, patch.stream, &tuning);
	if (json.stream)
		rk_report_json(json.stream, rk_tuning_json(&tuning));
	bool stdout_taken = patch.stream == stdout || json.stream == stdout;
	RK_TRY(cli_commit((struct rk_output *[]){&patch, &json}, 2));
	rk_report_tuning(stdout_taken ? stderr : stdout, &tuning);
	return NULL;
}
