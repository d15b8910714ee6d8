// The command line. A flag is defined once and means the same in every command that takes it.
#pragma once

#include "base/folder_output.h"
#include "base/pool.h"

enum cli_status {
	CLI_DONE,
	CLI_ERROR,
	CLI_USAGE,
	CLI_THRESHOLD_MISSED
};

enum cli_flag {
	FLAG_END, // closes a list of flags
	FLAG_OLD,
	FLAG_NEW,
	FLAG_OLD_BUILD,
	FLAG_NEW_BUILD,
	FLAG_OLD_SRC,
	FLAG_NEW_SRC,
	FLAG_OLD_DEBUG,
	FLAG_NEW_DEBUG,
	FLAG_HINT,
	FLAG_REPO,
	FLAG_OLD_REV,
	FLAG_NEW_REV,
	FLAG_BINARY,
	FLAG_BUILD_DIR,
	FLAG_SRC,
	FLAG_DEBUG,
	FLAG_DEBUG_DIR,
	FLAG_PATH_MAP,
	FLAG_MODE,
	FLAG_PID,
	FLAG_FREQUENCY,
	FLAG_BURST,
	FLAG_DURATION,
	FLAG_MODULE,
	FLAG_PROFILE,
	FLAG_VERIFY,
	FLAG_ROUNDS,
	FLAG_SCAVENGER_INTERVAL,
	FLAG_YIELD_FUNCTION,
	FLAG_POLICY,
	FLAG_MIN_MISS,
	FLAG_MISS_TIME,
	FLAG_SWITCH_TIME,
	FLAG_SKIP,
	FLAG_VOUCH,
	FLAG_TOPN,
	FLAG_WEIGHTED_INPUT,
	FLAG_INPUT_FILES,
	FLAG_FAILURE_MODE,
	FLAG_MIN_CARRIED,
	FLAG_MAX_GUESSED,
	FLAG_EDGES,
	FLAG_PATHS,
	FLAG_SAMPLE,
	FLAG_FUNCTION_PATTERN,
	FLAG_VALUES,
	FLAG_POINTER_VALUES,
	FLAG_FLOATS,
	FLAG_MIN_CALLS,
	FLAG_MIN_INVARIANCE,
	FLAG_TABLES,
	FLAG_HTML,
	FLAG_COMPILE_COMMANDS,
	FLAG_COMPILER,
	FLAG_CFLAGS,
	FLAG_DB,
	FLAG_LEARN,
	FLAG_MATCH,
	FLAG_BUILD,
	FLAG_BUDGET,
	FLAG_COSTS,
	FLAG_BOLT,
	FLAG_BOLT_FLAGS,
	FLAG_KEEP,
	FLAG_TIMING_BUDGET,
	FLAG_TIMEOUT,
	FLAG_MIN_SPEEDUP,
	FLAG_SIMULATE,
	FLAG_IGNORE_OUTPUT,
	FLAG_NO_NAMESPACE,
	FLAG_FORMAT,
	FLAG_SYMBOL_ORDER,
	FLAG_COMPILER_VERSION,
	FLAG_FUNCTION,
	FLAG_OUTPUT,
	FLAG_JSON,
	FLAG_MIN_FIT,
	FLAG_SIMILARITY,
	FLAG_DISABLE,
	FLAG_LIST_STAGES,
	FLAG_LIST_FORMATS,
	FLAG_JOBS,
	FLAG_HELP,
	NUM_FLAGS
};

// What a flag's value is.
enum cli_role {
	CLI_NO_FILE,
	CLI_READS_FILE,
	CLI_WRITES_FILE,
	CLI_NAMES_FOLDER
};

struct cli_args {
	const struct cli_command *command;
	struct rk_arena arena; // lives as long as the command
	struct rk_pool pool;
	rk_names operands;
	rk_names values[NUM_FLAGS];	     // "" for each use of a flag that takes no value
	struct rk_output outputs[NUM_FLAGS]; // of the flags that name one, once they are open
	struct rk_folder_output folder;	     // in the place of -o's output, for a product
	bool updates_operand;		     // -o is an operand too, and the guard allows it
	double started;
	enum cli_status status; // if the command returns no error
};

struct cli_command {
	const char *name, *summary;
	const char *synopsis; // what follows the name
	const char *description, *example;
	const enum cli_flag *flags;
	uint32_t min_operands, max_operands;
	// In the place of cli_parse, for a command whose words are not all its own.
	void (*parse)(struct cli_args *args, int argc, char **argv);
	struct rk_error *(*run)(struct cli_args *args);
};

// Each file commands/NAME.c defines one command, cli_NAME. The build lists them.
#define CLI_COMMAND(name) extern const struct cli_command cli_##name;
#include "commands.inc"
#undef CLI_COMMAND

// flags.c. Each of these ends the run with status 2 on a mistake, and --help ends it with 0.
void cli_parse(struct cli_args *args, int argc, char **argv);
_Noreturn RK_PRINTF(2) void cli_usage_error(const struct cli_args *args, const char *format, ...);
// NULL if the flag was not given.
const char *cli_value(const struct cli_args *args, enum cli_flag flag);
const char *cli_required(const struct cli_args *args, enum cli_flag flag);
double cli_percent(const struct cli_args *args, enum cli_flag flag, double otherwise);
uint32_t cli_count(const struct cli_args *args, enum cli_flag flag, uint32_t least, uint32_t most,
		   uint32_t otherwise);
// The index of the flag's value among `words`, which end with NULL.
uint32_t cli_choice(const struct cli_args *args, enum cli_flag flag, const char *const *words,
		    uint32_t otherwise);
const char *cli_flag_name(enum cli_flag flag);
void cli_print_help(const struct cli_command *command);
enum cli_role cli_flag_role(enum cli_flag flag);

// output.c
RK_PRINTF(1) void cli_warn(const char *format, ...);
void cli_print_error(const struct rk_error *error);
// NULL unless standard error is a terminal.
rk_progress *cli_progress(void);
// Opens the file that each given flag names. A command does so before any long step.
RK_CHECKED struct rk_error *cli_open_outputs(struct cli_args *args);
RK_CHECKED struct rk_error *cli_open_output(struct cli_args *args, enum cli_flag flag);
// Commits the open outputs, unless a write to any of them failed.
RK_CHECKED struct rk_error *cli_commit(struct cli_args *args);
// Whether an output is standard output, which is then not free for text.
bool cli_stdout_is_taken(const struct cli_args *args);
// Whether the command makes a profile of any format out of others.
bool cli_rewrites_profiles(const struct cli_args *args);

// NULL if the flag was not given.
static inline FILE *cli_stream(const struct cli_args *args, enum cli_flag flag)
{
	return args->outputs[flag].stream;
}
