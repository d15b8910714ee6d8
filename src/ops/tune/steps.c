#include "ops/tune/steps.h"

#include "ops/load.h"
#include "tune/settings.h"

// Entries outlive their folders when a tree is moved, or a part of it is no longer built.
static struct rk_error *read_database(const struct rk_tune_job *job, rk_compiles *out)
{
	struct rk_arena *arena = job->arena;
	const char *path = job->compile_commands;
	rk_compiles listed = {0}, all = {0};
	RK_TRY(rk_compiles_read(arena, path, &listed));
	// A file that is listed twice counts once.
	struct rk_strings seen = {0};
	rk_each (compile, &listed)
		if (rk_strings_add_new(arena, &seen, rk_str(compile->path)))
			rk_push(arena, &all, *compile);
	rk_each (compile, &all)
		if (rk_is_directory(compile->directory))
			rk_push(arena, out, *compile);
	if (all.len && !out->len)
		return rk_error_new("%s: its commands run in %s, which does not exist; configure "
				    "the build again",
				    path, all.data[0].directory);
	rk_each (compile, &all)
		if (out->len < all.len && !rk_is_directory(compile->directory))
			rk_warn(job->pool,
				"skipping %s: its command runs in %s, which does not exist",
				compile->path, compile->directory);
	return NULL;
}

struct rk_error *rk_tune_compiles(const struct rk_tune_job *job, rk_compiles *out)
{
	const char *database = job->compile_commands, *compiler = job->compiler;
	if (database)
		RK_TRY(read_database(job, out));
	rk_each (compile, out) {
		if (compiler)
			compile->argv.data[0] = compiler;
		rk_each (word, &job->flags)
			rk_push(job->arena, &compile->argv, *word);
	}
	rk_each (path, &job->sources)
		RK_TRY(rk_compiles_add(job->arena, *path, compiler ? compiler : "cc", &job->flags,
				       out));
	return out->len ? NULL
			: rk_error_new("%s has no C or C++ source file",
				       database ? database : job->sources.data[0]);
}

struct parsing {
	const rk_compiles *compiles;
	const struct rk_heat *heat;
	rk_loop_files *files; // [compile]
};

static void parse_one(void *context, struct rk_worker *worker, uint32_t item)
{
	struct parsing *parsing = context;
	parsing->files[item] =
		rk_loops_parse(&worker->arena, &parsing->compiles->data[item], parsing->heat);
}

// Each source may see other parts of a header. The one that sees most loops stands for all. A file
// that is also compiled by itself is read only so.
static void add_header(struct rk_arena *arena, rk_loop_files *all, struct rk_strings *paths,
		       const struct rk_loop_file *header)
{
	uint32_t index = rk_strings_add(arena, paths, rk_str(header->path));
	if (index == all->len) {
		rk_push(arena, all, *header);
		return;
	}
	struct rk_loop_file *known = &all->data[index],
			    merged = header->loops.len > known->loops.len ? *header : *known;
	if (!known->includers.len)
		return;
	merged.includers = known->includers;
	rk_push(arena, &merged.includers, header->compile);
	*known = merged;
}

rk_loop_files rk_tune_parse(const struct rk_tune_job *job, const rk_compiles *compiles,
			    const struct rk_heat *heat)
{
	struct parsing parsing = {compiles, heat,
				  rk_arena_array(job->arena, rk_loop_files, compiles->len)};
	rk_loops_prepare();
	rk_pool_run(job->pool, "parsing", compiles->len, parse_one, &parsing);
	rk_loop_files all = {0};
	struct rk_strings paths = {0};
	for (uint32_t i = 0; i < compiles->len; i++)
		if (rk_strings_add_new(job->arena, &paths, rk_str(compiles->data[i].path)))
			rk_push(job->arena, &all, parsing.files[i].data[0]);
	for (uint32_t i = 0; i < compiles->len; i++)
		for (uint32_t h = 1; h < parsing.files[i].len; h++)
			add_header(job->arena, &all, &paths, &parsing.files[i].data[h]);
	return all;
}

struct rk_error *rk_tune_name_skipped(const struct rk_tune_job *job, const rk_loop_files *files)
{
	bool any_read = false;
	rk_each (file, files) {
		if (file->problem)
			rk_warn(job->pool, "skipping %s: %s", file->path, file->problem);
		any_read |= !file->problem;
	}
	return any_read ? NULL
			: rk_error_new(
				  "no file could be parsed; give the compiler's flags with -p or "
				  "--cflags");
}

struct rk_error *rk_tune_load_heat(const struct rk_tune_job *job, const struct rk_heat **heat)
{
	if (!job->profiles.len)
		return NULL;
	struct rk_heat *made = rk_arena_new(job->arena, struct rk_heat);
	*heat = made;
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile first;
	RK_TRY(rk_profile_open(job->profiles.data[0], &first));
	RK_TRY(rk_build_open_for(job->pool, &job->build, &first, RK_WITH_DEBUG, &binary));
	struct rk_flow flow;
	RK_TRY(rk_flow_load(&binary, &job->profiles, &first, job->build.min_fit_percent, &flow));
	return rk_error_wrap(rk_heat_of(job->arena, &flow, made), "%s", binary.elf.path);
}

struct rk_error *rk_tune_choose(const struct rk_tune_job *job, const struct rk_toolchain *compiler,
				struct rk_tuning *tuning, const char **mismatch)
{
	struct rk_database *db = rk_arena_new(job->arena, struct rk_database);
	RK_TRY(job->db && (!job->learns || rk_is_file(job->db))
		       ? rk_database_read(job->arena, job->db, db)
		       : rk_database_shipped(job->arena, compiler->family, db));
	*mismatch = rk_database_mismatch(job->arena, db, compiler);
	tuning->db = db;
	tuning->strategy = job->strategy;
	if (tuning->heat)
		rk_usage_find(job->arena, tuning->heat, &tuning->files);
	tuning->choices = rk_choose(job->arena, &tuning->files, db, tuning->strategy, tuning->heat);
	bool again;
	RK_TRY(rk_settings_find(job->pool, &tuning->files, &tuning->choices, compiler->family,
				&again));
	if (again)
		tuning->choices =
			rk_choose(job->arena, &tuning->files, db, tuning->strategy, tuning->heat);
	return NULL;
}
