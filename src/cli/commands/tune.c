#include "cli/tune.h"
#include "arch/host.h"

#include "base/process.h"
#include "tune/launch.h"

#include <unistd.h>

#define SOURCE_FLAGS FLAG_COMPILE_COMMANDS, FLAG_COMPILER, FLAG_CFLAGS, FLAG_JOBS
#define MATCH_FLAGS FLAG_DB, FLAG_MATCH, FLAG_PROFILE, FLAG_BINARY
#define CHOICE_FLAGS \
	MATCH_FLAGS, FLAG_DEBUG, FLAG_DEBUG_DIR, FLAG_MIN_FIT, FLAG_SRC, FLAG_TOPN, FLAG_JSON
#define VERIFY_FLAGS FLAG_VERIFY, FLAG_BUILD, FLAG_ROUNDS, FLAG_BUDGET, FLAG_LEARN
#define FLAGS(...) ((const enum cli_flag[]){__VA_ARGS__, FLAG_END})

static const struct {
	const char *name;
	const enum cli_flag *flags;
} steps[NUM_TUNE_STEPS] = {
	{"train", FLAGS(SOURCE_FLAGS, FLAG_OUTPUT, FLAG_BUDGET, FLAG_COSTS)},
	{"suggest", FLAGS(SOURCE_FLAGS, CHOICE_FLAGS)},
	{"apply", FLAGS(SOURCE_FLAGS, CHOICE_FLAGS, FLAG_OUTPUT, VERIFY_FLAGS)},
	{"cc", FLAGS(MATCH_FLAGS)},
};

static struct {
	enum cli_tune_step step;
	rk_names all, rest;
} request;

// How many words from `argv` on are one of the launcher's own flags.
static int launcher_flag(char **argv)
{
	uint32_t words = rk_launcher_flag_words(*argv);
	if (words)
		return argv[1] ? (int)words : 1;
	return strcmp(*argv, "--help") == 0;
}

static void parse(struct cli_args *args, int argc, char **argv)
{
	static struct cli_command step;
	for (int i = 0; i <= argc; i++)
		rk_push(&args->arena, &request.all, argv[i]);
	while (request.step < NUM_TUNE_STEPS &&
	       (argc < 2 || strcmp(argv[1], steps[request.step].name) != 0))
		request.step++;
	if (request.step == NUM_TUNE_STEPS) {
		cli_parse(args, argc, argv);
		cli_usage_error(args, "expected train, suggest, apply or cc first");
	}
	int own = 2;
	while (own < argc &&
	       (request.step == TUNE_CC ? launcher_flag(argv + own) : strcmp(argv[own], "--") != 0))
		own += request.step == TUNE_CC ? launcher_flag(argv + own) : 1;
	for (int i = own + (own < argc && strcmp(argv[own], "--") == 0); i < argc; i++)
		rk_push(&args->arena, &request.rest, argv[i]);
	step = cli_tune;
	step.flags = steps[request.step].flags;
	step.min_operands = 0;
	args->command = &step;
	cli_parse(args, own - 1, argv + 1);
}

struct rk_error *cli_tune_execute(struct rk_arena *arena, rk_names words)
{
	rk_push(arena, &words, NULL);
	execvp(words.data[0], (char *const *)words.data);
	return rk_error_errno("cannot start %s", words.data[0]);
}

// With `CC="rekindle tune cc"`, no compiler is named.
static void name_compiler(struct cli_args *args)
{
	if (!request.rest.len)
		cli_usage_error(args, "expected a compiler's command after cc");
	struct rk_str first = rk_str(request.rest.data[0]);
	if (!rk_str_starts(first, "-") && !rk_str_starts(first, "@") && !rk_str_ends(first, ".o") &&
	    !rk_str_ends(first, ".a") && !rk_is_source_name(first.data))
		return;
	rk_names command = {0};
	rk_push(&args->arena, &command, "cc");
	rk_each (word, &request.rest)
		rk_push(&args->arena, &command, *word);
	request.rest = command;
}

static struct rk_error *run(struct cli_args *args)
{
	RK_TRY(rk_host_require_x86_64("tune works", "give the compiler a profile instead, as "
						    "'rekindle convert --format' writes it"));
	if (request.step == TUNE_CC) {
		name_compiler(args);
		rk_compiles compiles = rk_compiles_of(&args->arena, ".", request.rest);
		if (!compiles.len || !rk_launch_applies(&compiles.data[0].argv))
			return cli_tune_execute(&args->arena, request.rest);
	}
	if (cli_tune_run)
		return cli_tune_run(args, request.step, &request.rest);
	request.all.data[0] =
		rk_path_join(&args->arena, rk_own_directory(&args->arena), "rekindle-tune");
	if (!rk_is_file(request.all.data[0]))
		return rk_error_new(
			"%s is missing; install libclang 16 or later and build rekindle again",
			request.all.data[0]);
	return cli_tune_execute(&args->arena, request.all);
}

const struct cli_command cli_tune = {
	.name = "tune",
	.summary = "choose compiler options for each loop",
	.synopsis = "train|suggest|apply|cc [ARGUMENT]...",
	.description =
		"With --profile and --verify, tries compiler options on the hot loops and their\n"
		"functions, and keeps those that make your benchmark faster. Otherwise it gives\n"
		"loops the options that won for their shape and weight in training. SOURCES are\n"
		"-p DIR, or files and folders with the compiler's flags in --cflags or after --.\n"
		"No source file is ever written.\n"
		"\n"
		"  train SOURCES -o DB       time options for the loops in sample programs\n"
		"  suggest SOURCES           list the loops that would get options\n"
		"  apply SOURCES -o PATCH    write those options as a patch for 'git apply'\n"
		"  apply SOURCES -o PATCH --verify [--build COMMAND] -- BENCHMARK...\n"
		"                            keep only those that make BENCHMARK faster\n"
		"  cc COMPILER ARGUMENT...   compile with the options; for CC= or CMake\n"
		"\n"
		"Without --db, the database that comes with rekindle is used. Training resumes\n"
		"when it is run again.",
	.example = "rekindle tune apply -p build --profile app.fdata --binary build/app \\\n"
		   "      -o tuned.patch --verify -- build/app input",
	.flags = FLAGS(SOURCE_FLAGS, CHOICE_FLAGS, FLAG_OUTPUT, VERIFY_FLAGS, FLAG_COSTS),
	.max_operands = UINT32_MAX,
	.parse = parse,
	.run = run,
};
