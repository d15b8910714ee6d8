#include "cli/tune/steps.h"

#include "cli/inputs.h"
#include "infer/load.h"

// Entries outlive their folders when a tree is moved, or a part of it is no longer built.
static struct rk_error *read_database(struct rk_arena *arena, const char *path, rk_compiles *out)
{
	rk_compiles listed = {0}, all = {0};
	RK_TRY(rk_compiles_read(arena, path, &listed));
	// A file that is listed twice counts once.
	struct rk_strings seen = {0};
	rk_each (compile, &listed)
		if (rk_strings_add(arena, &seen, rk_str(compile->path)) == all.len)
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
			cli_warn("skipping %s: its command runs in %s, which does not exist",
				 compile->path, compile->directory);
	return NULL;
}

struct rk_error *cli_tune_compiles(struct cli_args *args, const cli_words *flags, rk_compiles *out)
{
	const char *database = cli_value(args, FLAG_COMPILE_COMMANDS),
		   *compiler = cli_value(args, FLAG_COMPILER);
	if (!database && !args->operands.len)
		cli_usage_error(args, "expected -p DIR, or source files");
	rk_argv words = {0};
	if (cli_value(args, FLAG_CFLAGS))
		rk_argv_split(&args->arena, &words, cli_value(args, FLAG_CFLAGS));
	rk_each (flag, flags)
		rk_push(&args->arena, &words, *flag);
	if (database)
		RK_TRY(read_database(&args->arena, database, out));
	rk_each (compile, out) {
		if (compiler)
			compile->argv.data[0] = compiler;
		rk_each (word, &words)
			rk_push(&args->arena, &compile->argv, *word);
	}
	rk_each (path, &args->operands)
		RK_TRY(rk_compiles_add(&args->arena, *path, compiler ? compiler : "cc", &words,
				       out));
	return out->len ? NULL
			: rk_error_new("%s has no C or C++ source file",
				       database ? database : args->operands.data[0]);
}

struct parsing {
	const rk_compiles *compiles;
	struct rk_loop_file *files;
};

static void parse_one(void *context, struct rk_worker *worker, uint32_t item)
{
	struct parsing *parsing = context;
	parsing->files[item] = rk_loops_parse(&worker->arena, &parsing->compiles->data[item]);
}

rk_loop_files cli_tune_parse(struct cli_args *args, const rk_compiles *compiles)
{
	struct parsing parsing = {compiles,
				  rk_arena_array(&args->arena, struct rk_loop_file, compiles->len)};
	rk_loops_prepare();
	rk_pool_run(&args->pool, "parsing", compiles->len, parse_one, &parsing);
	return (rk_loop_files){parsing.files, compiles->len, compiles->len};
}

struct rk_error *cli_tune_name_skipped(const rk_loop_files *files)
{
	bool any_read = false;
	rk_each (file, files) {
		if (file->problem)
			cli_warn("skipping %s: %s", file->compile->path, file->problem);
		any_read |= !file->problem;
	}
	return any_read ? NULL
			: rk_error_new(
				  "no file could be parsed; give the compiler's flags with -p or "
				  "--cflags");
}

static struct rk_error *load_heat(struct cli_args *args, rk_heat *heat)
{
	const cli_words *profiles = &args->values[FLAG_PROFILE];
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(cli_open_build(args, RK_WITH_DEBUG, &binary, NULL));
	struct rk_flow flow;
	RK_TRY(rk_flow_load(&binary, profiles->data, profiles->len, cli_min_fit(args), &flow));
	RK_TRY(rk_error_wrap(rk_heat_of(&args->arena, &flow, heat), "%s",
			     cli_value(args, FLAG_BINARY)));
	return NULL;
}

struct rk_error *cli_tune_choose(struct cli_args *args, const struct rk_toolchain *compiler,
				 struct rk_tuning *tuning, const char **mismatch)
{
	const char *path = cli_value(args, FLAG_DB), *match = cli_value(args, FLAG_MATCH);
	struct rk_database *db = rk_arena_new(&args->arena, struct rk_database);
	RK_TRY(path ? rk_database_read(&args->arena, path, db)
		    : rk_database_shipped(&args->arena, compiler->family, db));
	*mismatch = rk_database_mismatch(&args->arena, db, compiler);
	tuning->db = db;
	tuning->strategy = match && strcmp(match, "precise") == 0 ? RK_PRECISE : RK_FUZZY;
	tuning->profiled = cli_value(args, FLAG_PROFILE);
	rk_heat heat = {0};
	if (tuning->profiled)
		RK_TRY(load_heat(args, &heat));
	tuning->choices = rk_choose(&args->arena, &tuning->files, db, tuning->strategy,
				    tuning->profiled ? &heat : NULL);
	return NULL;
}

struct rk_error *cli_tune_run(struct cli_args *args, enum cli_tune_step step, const cli_words *rest)
{
	const char *match = cli_value(args, FLAG_MATCH);
	if (match && strcmp(match, "precise") != 0 && strcmp(match, "fuzzy") != 0)
		cli_usage_error(args, "--match takes precise or fuzzy, not '%s'", match);
	if (!cli_value(args, FLAG_PROFILE) != !cli_value(args, FLAG_BINARY))
		cli_usage_error(args, "--profile and --binary go together");
	if (step == TUNE_TRAIN)
		return cli_tune_train(args, rest);
	return step == TUNE_CC ? cli_tune_launch(args, rest)
			       : cli_tune_suggest(args, rest, step == TUNE_APPLY);
}
