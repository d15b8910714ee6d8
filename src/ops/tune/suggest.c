// `suggest`, and `apply`, which goes on from there.
#include "ops/tune/steps.h"
#include "tune/edit.h"
#include "tune/launch.h"
#include "tune/plan.h"
#include "tune/screen.h"

static bool holds(const char *folder, const char *path)
{
	return strcmp(folder, path) == 0 || rk_path_inside(folder, path);
}

// The current folder if any source lies in it, and else the one that holds them all.
static struct rk_error *find_root(const struct rk_tune_job *job, const rk_compiles *compiles,
				  const char **root)
{
	const char *given = job->build.sources;
	if (given && !rk_is_directory(given))
		return rk_error_new("--src %s is not a folder", given);
	*root = rk_path_real(job->arena, NULL, given ? given : ".");
	const char *build = rk_path_real(job->arena, NULL, job->compile_commands ?: "/");
	rk_each (compile, compiles)
		if (holds(*root, compile->path) && (given || strcmp(*root, build) != 0))
			return NULL;
	if (given)
		return rk_error_new("--src %s holds none of the sources, such as %s", given,
				    compiles->data[0].path);
	*root = rk_path_join(job->arena, compiles->data[0].path, "..");
	if (job->compile_commands)
		while (!holds(*root, compiles->data[0].directory))
			*root = rk_path_join(job->arena, *root, "..");
	rk_each (compile, compiles)
		while (!holds(*root, compile->path))
			*root = rk_path_join(job->arena, *root, "..");
	return NULL;
}

static struct rk_error *describe_project(const struct rk_tune_job *job, const char *root,
					 struct rk_project *out)
{
	struct rk_arena *arena = job->arena;
	const char *here = rk_path_real(arena, NULL, "."), *build = job->build_command,
		   *folder = job->compile_commands;
	*out = (struct rk_project){root, holds(root, here) ? here : root,
				   .command = job->benchmark};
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

static void limit(const struct rk_tune_job *job, struct rk_tuning *tuning)
{
	uint32_t left = job->most;
	rk_changes changes = rk_chosen(job->arena, &tuning->choices, NULL);
	rk_each (change, &changes)
		if (job->applies && !rk_path_inside(tuning->root, (*change)->file->path))
			(*change)->verdict = RK_OUTSIDE_ROOT;
		else if (left)
			left--;
		else
			(*change)->verdict = RK_BEYOND_TOP;
}

// Whether one of the loops that are candidates has code in the function.
static bool hosts_candidate(const rk_choices *choices, const struct rk_loop_function *function)
{
	rk_each (choice, choices)
		if (choice->loop && choice->tries.len)
			rk_each (host, &choice->loop->usage.hosts)
				if (host->function == function)
					return true;
	return false;
}

static void withdraw(const struct rk_tune_job *job, struct rk_choice *choice,
		     enum rk_tune_verdict why)
{
	choice->tries.len = 0;
	rk_choice_usage(choice)->has_options_to_try = false;
	if (job->benchmark.len)
		choice->verdict = why;
}

static void plan(const struct rk_tune_job *job, struct rk_tuning *tuning)
{
	rk_plan_tries(job->arena, &tuning->files, tuning->db, &tuning->choices);
	uint32_t left = job->most;
	rk_each (choice, &tuning->choices)
		if (choice->tries.len && job->applies &&
		    !rk_path_inside(tuning->root, choice->file->path))
			withdraw(job, choice, RK_OUTSIDE_ROOT);
		else if (choice->tries.len && choice->loop && !left)
			withdraw(job, choice, RK_BEYOND_TOP);
		else if (choice->tries.len && choice->loop)
			left--;
	rk_each (choice, &tuning->choices)
		if (!left && !choice->loop && choice->tries.len &&
		    !hosts_candidate(&tuning->choices, choice->function))
			withdraw(job, choice, RK_BEYOND_TOP);
	tuning->coverage = rk_usage_coverage(tuning->heat, &tuning->files);
}

// The database is saved only after the search, which is too late to find that it cannot be.
static struct rk_error *check_learning(const struct rk_tune_job *job)
{
	if (!rk_is_written_whole(job->db))
		return rk_error_new("--learn needs a regular file for --db, which %s is not",
				    job->db);
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	return rk_output_open(job->db, &output);
}

static struct rk_error *choose(const struct rk_tune_job *job, const rk_compiles *compiles,
			       struct rk_tuning *tuning)
{
	struct rk_toolchain compiler;
	RK_TRY(rk_error_wrap(rk_toolchain_identify(job->arena, compiles->data[0].argv.data[0],
						   compiles->data[0].directory, &compiler),
			     "asking the compiler for its version; --compiler names another"));
	RK_TRY(rk_tune_load_heat(job, &tuning->heat));
	tuning->files = rk_tune_parse(job, compiles, tuning->heat);
	RK_TRY(rk_tune_name_skipped(job, &tuning->files));
	const char *mismatch;
	RK_TRY(rk_tune_choose(job, &compiler, tuning, &mismatch));
	if (mismatch && (!job->benchmark.len || compiler.family != tuning->db->compiler.family))
		rk_warn(job->pool, "%s", mismatch);
	if (!rk_launch_applies(&compiles->data[0].argv))
		rk_warn(job->pool,
			"the options were trained at -O3, but %s is not compiled for speed",
			compiles->data[0].path);
	if (tuning->heat && tuning->choices.len && tuning->choices.data[0].heat <= 0)
		rk_warn(job->pool, "none of the profile's weight falls on a loop in these sources");
	return NULL;
}

static struct rk_error *screen(const struct rk_tune_job *job, struct rk_tuning *tuning)
{
	rk_changes changes = rk_chosen(job->arena, &tuning->choices, NULL);
	RK_TRY(rk_screen(job->pool, &tuning->files, &tuning->choices, tuning->db->compiler.family,
			 NULL));
	bool *tried = rk_arena_array(job->arena, bool, tuning->files.len), any_compiles = false;
	rk_each (change, &changes) {
		const struct rk_loop_file *file = (*change)->file;
		if (file->problem && !tried[file - tuning->files.data])
			rk_warn(job->pool, "skipping %s: %s", file->path, file->problem);
		tried[file - tuning->files.data] = true;
		any_compiles |= !file->problem;
	}
	return any_compiles || !changes.len
		       ? NULL
		       : rk_error_new("no file that would change compiles with its command");
}

struct rk_error *rk_tune_suggest(const struct rk_tune_job *job, const rk_compiles *compiles,
				 struct rk_verification *verification, struct rk_tuning *out)
{
	*out = (struct rk_tuning){0};
	RK_TRY(find_root(job, compiles, &out->root));
	if (job->benchmark.len)
		RK_TRY(describe_project(job, out->root, &verification->project));
	if (job->learns)
		RK_TRY(check_learning(job));
	RK_TRY(choose(job, compiles, out));
	limit(job, out);
	if (out->heat)
		plan(job, out);
	verification->project.family = out->db->compiler.family;
	verification->rounds = job->rounds;
	verification->budget = job->budget;
	if ((out->searched = out->heat && job->benchmark.len))
		return rk_verify_search(job->arena, job->pool, verification, &out->files,
					&out->choices, &out->verified);
	if (job->applies)
		RK_TRY(screen(job, out));
	rk_changes changes = rk_chosen(job->arena, &out->choices, NULL);
	return job->benchmark.len ? rk_verify(verification, &changes, &out->verified) : NULL;
}

struct rk_error *rk_tune_learn(const struct rk_tune_job *job, const struct rk_tuning *tuning)
{
	const struct rk_option_set *sets = rk_option_sets[tuning->db->compiler.family];
	// Of loops with the same weights, the hottest has the last word.
	for (uint32_t i = tuning->choices.len; i--;) {
		const struct rk_choice *choice = &tuning->choices.data[i];
		if (choice->verdict == RK_CHOSEN && choice->segment.shape)
			rk_database_learn(job->arena, tuning->db, &choice->segment,
					  choice->loop ? (uint32_t)(choice->set - sets) : 0,
					  choice->combination, choice->measured.median);
	}
	return rk_database_write(tuning->db, job->db);
}

void rk_tune_write_patch(FILE *stream, const struct rk_tuning *tuning)
{
	RK_SCRATCH scratch = {0};
	rk_changes changes = rk_chosen(&scratch, &tuning->choices, NULL);
	rk_each (file, &tuning->files)
		rk_edit_patch(stream, file, rk_path_inside(tuning->root, file->path), &changes,
			      tuning->db->compiler.family);
}
