#include "cli/cli.h"
#include "formats/table.h"
#include "match/options.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>

static const struct flag {
	const char *name;
	const char *value; // NULL if it takes none; see `roles`
	const char *help;
	char letter;
	bool repeats;
	bool optional; // the value is a number, which may be left out
	bool writes;   // the value is a file that the command writes
} flags[NUM_FLAGS] = {
	[FLAG_OLD] = {.name = "old", "BIN", "the build that was profiled, or its folder"},
	[FLAG_NEW] = {.name = "new", "BIN", "the build to be optimized, or its folder"},
	[FLAG_OLD_BUILD] = {.name = "old-build",
			    "DIR",
			    "for counters: the old compile_commands.json, or notes"},
	[FLAG_NEW_BUILD] = {.name = "new-build",
			    "DIR",
			    "for counters: the new compile_commands.json, or notes"},
	[FLAG_BUILD_DIR] = {.name = "build-dir",
			    "DIR",
			    "for counters: the compile_commands.json, or notes"},
	[FLAG_OLD_SRC] = {.name = "old-src", "DIR", "the sources of the old build"},
	[FLAG_NEW_SRC] = {.name = "new-src", "DIR", "the sources of the new build"},
	[FLAG_BINARY] = {.name = "binary", "BIN", "the build that the profiles belong to"},
	[FLAG_OLD_DEBUG] = {.name = "old-debug",
			    "FILE",
			    "the separate debug file of the old build"},
	[FLAG_NEW_DEBUG] = {.name = "new-debug",
			    "FILE",
			    "the separate debug file of the new build"},
	[FLAG_HINT] = {.name = "hint",
		       "PROFILE",
		       "of a brief run of the new build; may be repeated",
		       .repeats = true},
	[FLAG_REPO] = {.name = "repo", "DIR", "read sources from this git repository"},
	[FLAG_OLD_REV] = {.name = "old-rev", "REV", "the revision of the old build"},
	[FLAG_NEW_REV] = {.name = "new-rev",
			  "REV",
			  "that of the new build (default: the work tree)"},
	[FLAG_SRC] = {.name = "src", "DIR", "the sources of that build"},
	[FLAG_DEBUG] = {.name = "debug", "FILE", "the separate debug file of that build"},
	[FLAG_DEBUG_DIR] = {.name = "debug-dir",
			    "DIR",
			    "look here too for debug files, and for builds by id",
			    .repeats = true},
	[FLAG_PATH_MAP] = {.name = "path-map",
			   "FROM=TO",
			   "sources compiled under FROM are in TO; may be repeated",
			   .repeats = true},
	[FLAG_MODE] = {.name = "mode", "MODE", "record 'bursts' (default) or plain 'samples'"},
	[FLAG_PID] = {.name = "pid", "PID", "record this running process", 'p'},
	[FLAG_FREQUENCY] = {.name = "frequency",
			    "N",
			    "samples for each second of CPU time, up to 10000",
			    'F'},
	[FLAG_BURST] = {.name = "burst",
			"N",
			"the length of a burst, up to 4096; N may be left out",
			.optional = true},
	[FLAG_DURATION] = {.name = "duration",
			   "SECONDS",
			   "stop recording after this long; the program runs on"},
	[FLAG_MODULE] = {.name = "module",
			 "PATH",
			 "the program or library that is meant, if several ran",
			 .repeats = true},
	[FLAG_SCAVENGER_INTERVAL] = {.name = "scavenger-interval",
				     "TIME",
				     "let scavengers run this long at a time, such as 200ns"},
	[FLAG_YIELD_FUNCTION] = {.name = "yield-function",
				 "NAME",
				 "yield by calling this function of the program"},
	[FLAG_POLICY] = {.name = "policy",
			 "POLICY",
			 "where to yield: model (default), threshold or all"},
	[FLAG_MIN_MISS] = {.name = "min-miss",
			   "PERCENT",
			   "the threshold for a miss's likelihood (default 10)"},
	[FLAG_MISS_TIME] = {.name = "miss-time", "TIME", "what a miss takes (default: measured)"},
	[FLAG_SWITCH_TIME] = {.name = "switch-time",
			      "TIME",
			      "what a switch takes (default: measured)"},
	[FLAG_VOUCH] = {.name = "vouch",
			"NAME",
			"tasks may interleave around and inside this function; may be repeated",
			.repeats = true},
	[FLAG_SKIP] = {.name = "skip",
		       "NAME",
		       "leave this function as it is; may be repeated",
		       .repeats = true},
	[FLAG_TOPN] = {.name = "topn", "N", "list this many functions"},
	[FLAG_WEIGHTED_INPUT] = {.name = "weighted-input",
				 "W,FILE",
				 "an input whose counts are multiplied by W",
				 .repeats = true},
	[FLAG_INPUT_FILES] = {.name = "input-files",
			      "LIST",
			      "a file with one FILE or W,FILE on each line",
			      'f',
			      .repeats = true},
	[FLAG_FAILURE_MODE] = {.name = "failure-mode",
			       "MODE",
			       "fail if 'any' input is bad (default), or only if 'all' are"},
	[FLAG_MIN_CARRIED] = {.name = "min-carried",
			      "PERCENT",
			      "exit with status 3 if less weight can be carried"},
	[FLAG_MAX_GUESSED] = {.name = "max-guessed",
			      "PERCENT",
			      "exit with status 3 if more of the output is guessed"},
	[FLAG_EDGES] = {.name = "edges", NULL, "count branches and calls"},
	[FLAG_PATHS] = {.name = "paths", NULL, "count the acyclic paths through each function"},
	[FLAG_SAMPLE] = {.name = "sample", "N", "count only one in N"},
	[FLAG_FUNCTION_PATTERN] = {.name = "function",
				   "REGEX",
				   "only functions whose symbol or demangled name matches"},
	[FLAG_VALUES] = {.name = "values", NULL, "count the values of parameters"},
	[FLAG_POINTER_VALUES] = {.name = "pointer-values",
				 NULL,
				 "count pointers by value, not as null or non-null"},
	[FLAG_FLOATS] = {.name = "floats", NULL, "count floating-point parameters too"},
	[FLAG_MIN_CALLS] = {.name = "min-calls",
			    "N",
			    "leave out sites with fewer calls (default 2, or 1 if hot)"},
	[FLAG_MIN_INVARIANCE] = {.name = "min-invariance",
				 "PERCENT",
				 "list parameters this often the same (default 90)"},
	[FLAG_TABLES] = {.name = "tables",
			 NULL,
			 "for values, add how invariant all parameters are"},
	[FLAG_HTML] = {.name = "html",
		       "FILE",
		       "also write the report as one self-contained page",
		       .writes = true},
	[FLAG_COMPILE_COMMANDS] = {.name = "compile-commands",
				   "DIR",
				   "the build folder that holds compile_commands.json",
				   'p'},
	[FLAG_COMPILER] = {.name = "compiler",
			   "PROGRAM",
			   "gcc or clang (default: that of -p, or cc)"},
	[FLAG_CFLAGS] = {.name = "cflags", "FLAGS", "more flags for the compiler, as one argument"},
	[FLAG_DB] = {.name = "db", "FILE", "a database from 'rekindle tune train'"},
	[FLAG_LEARN] = {.name = "learn", NULL, "add what the search finds to the file of --db"},
	[FLAG_MATCH] = {.name = "match",
			"STRATEGY",
			"compare each weight (precise) or their sum (fuzzy, default)"},
	[FLAG_PROFILE] = {.name = "profile", "FILE", "a profile of the binary", .repeats = true},
	[FLAG_VERIFY] = {.name = "verify",
			 NULL,
			 "keep only what wins in paired runs of the command after --"},
	[FLAG_BUILD] = {.name = "build",
			"COMMAND",
			"a shell command that builds a copy of the sources"},
	[FLAG_ROUNDS] = {.name = "rounds", "N", "paired runs in each measurement"},
	[FLAG_BUDGET] = {.name = "budget",
			 "SECONDS",
			 "start no measurement after this long (default 600)"},
	[FLAG_COSTS] = {.name = "costs", "FILE", "latencies, registers and cache sizes, as JSON"},
	[FLAG_BOLT] = {.name = "bolt",
		       "PATH",
		       "the llvm-bolt to run (default: the newest installed)"},
	[FLAG_BOLT_FLAGS] = {.name = "bolt-flags",
			     "FLAGS",
			     "more flags for BOLT, as one argument; may be repeated",
			     .repeats = true},
	[FLAG_KEEP] = {.name = "keep", "DIR", "save the profiles, BOLT's log and the report here"},
	[FLAG_TIMING_BUDGET] = {.name = "budget",
				"SECONDS",
				"start no round after this long (default 30 to 600)"},
	[FLAG_TIMEOUT] = {.name = "timeout",
			  "SECONDS",
			  "a first run that takes longer hangs (default 600)"},
	[FLAG_MIN_SPEEDUP] = {.name = "min-speedup",
			      "PERCENT",
			      "exit with status 3 unless the gain is surely this large"},
	[FLAG_SIMULATE] = {.name = "simulate", NULL, "count events under callgrind; do not time"},
	[FLAG_IGNORE_OUTPUT] = {.name = "ignore-output",
				NULL,
				"compare only the status, for a command that prints times"},
	[FLAG_NO_NAMESPACE] = {.name = "no-namespace",
			       NULL,
			       "swap builds without a namespace, in which sudo fails"},
	[FLAG_FORMAT] = {.name = "format", "FORMAT", "the format of the result"},
	[FLAG_COMPILER_VERSION] = {.name = "compiler-version",
				   "VERSION",
				   "the gcc that a gcc-afdo result is for (default: the binary's)"},
	[FLAG_SYMBOL_ORDER] = {.name = "symbol-order",
			       "FILE",
			       "where to write the symbol order that goes with clusters",
			       .writes = true},
	[FLAG_FUNCTION] = {.name = "function", "NAME", "a symbol, or a demangled name"},
	[FLAG_OUTPUT] = {.name = "output",
			 "FILE",
			 "where to write the result; - is standard output",
			 'o',
			 .writes = true},
	[FLAG_JSON] = {.name = "json",
		       "FILE",
		       "also write the report as JSON; - is standard output",
		       .writes = true},
	[FLAG_MIN_FIT] = {.name = "min-fit",
			  "PERCENT",
			  "refuse a profile that fits its binary less (default 90)"},
	[FLAG_SIMILARITY] = {.name = "similarity",
			     "METRIC",
			     "levenshtein (default), lcs or prefix"},
	[FLAG_DISABLE] = {.name = "disable",
			  "STAGE",
			  "switch off a stage of matching; may be repeated",
			  .repeats = true},
	[FLAG_LIST_STAGES] = {.name = "list-stages", NULL, "print the stages that --disable takes"},
	[FLAG_LIST_FORMATS] = {.name = "list-formats",
			       NULL,
			       "print the formats that are read and written"},
	[FLAG_JOBS] = {.name = "jobs", "N", "threads to use (default: one for each core)", 'j'},
	[FLAG_HELP] = {.name = "help", NULL, "print this help", 'h'},
};

// What the help calls a flag's value also tells the guard whether it is a file or a folder.
static const struct {
	const char *value;
	enum cli_role role;
} roles[] = {{"FILE", CLI_READS_FILE}, {"BIN", CLI_READS_FILE},	    {"LIST", CLI_READS_FILE},
	     {"PATH", CLI_READS_FILE}, {"PROFILE", CLI_READS_FILE}, {"PROGRAM", CLI_READS_FILE},
	     {"DIR", CLI_NAMES_FOLDER}};

enum cli_role cli_flag_role(enum cli_flag flag)
{
	if (flags[flag].writes)
		return CLI_WRITES_FILE;
	for (size_t i = 0; flags[flag].value && i < RK_LENGTH(roles); i++)
		if (strcmp(flags[flag].value, roles[i].value) == 0)
			return roles[i].role;
	return CLI_NO_FILE;
}

// getopt_long returns a long flag as this plus its number.
enum {
	FIRST_LONG = 256
};

void cli_usage_error(const struct cli_args *args, const char *format, ...)
{
	va_list list;
	va_start(list, format);
	fprintf(stderr, "rekindle %s: ", args->command->name);
	vfprintf(stderr, format, list);
	fprintf(stderr, "; see 'rekindle %s --help'\n", args->command->name);
	va_end(list);
	exit(CLI_USAGE);
}

static void print_flag(enum cli_flag id)
{
	const struct flag *flag = &flags[id];
	int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
	width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
	printf("%*s %s\n", width < 30 ? 30 - width : 0, "", flag->help);
}

static void list_formats(void)
{
	for (const struct rk_file_format *const *row = rk_formats; *row; row++)
		if ((*row)->purpose)
			printf("%-19s %-4s %-5s  %s\n", (*row)->name, (*row)->read ? "read" : "-",
			       (*row)->write ? "write" : "-", (*row)->purpose);
}

void cli_print_help(const struct cli_command *command)
{
	printf("Usage: rekindle %s %s\n\n%s\n", command->name, command->synopsis,
	       command->description);
	for (const enum cli_flag *flag = command->flags; *flag; flag++) {
		fputs(*flag == FLAG_FORMAT ? "\nFormats:\n" : "", stdout);
		for (const struct rk_file_format *const *row = rk_formats;
		     *flag == FLAG_FORMAT && *row; row++)
			if ((*row)->write)
				printf("  %-19s %s\n", (*row)->name, (*row)->purpose);
	}
	puts("\nOptions:");
	for (const enum cli_flag *flag = command->flags; *flag; flag++)
		print_flag(*flag);
	print_flag(FLAG_HELP);
	printf("\nExample:\n  %s\n", command->example);
}

static void take_flag(struct cli_args *args, enum cli_flag id, const char *value)
{
	if (id == FLAG_HELP) {
		cli_print_help(args->command);
		exit(CLI_DONE);
	}
	if (id == FLAG_LIST_STAGES) {
		for (int stage = 0; stage < RK_NUM_STAGES; stage++)
			puts(rk_stage_names[stage]);
		exit(CLI_DONE);
	}
	if (id == FLAG_LIST_FORMATS) {
		list_formats();
		exit(CLI_DONE);
	}
	if (args->values[id].len && !flags[id].repeats)
		cli_usage_error(args, "--%s was given twice", flags[id].name);
	if (flags[id].value && !flags[id].optional && !*value)
		cli_usage_error(args, "--%s needs %s, but it is empty", flags[id].name,
				flags[id].value);
	rk_push(&args->arena, &args->values[id], value);
}

static enum cli_flag flag_of(const struct cli_args *args, int code)
{
	for (const enum cli_flag *id = args->command->flags; *id; id++)
		if (flags[*id].letter == code)
			return *id;
	return code < FIRST_LONG ? FLAG_HELP : (enum cli_flag)(code - FIRST_LONG);
}

// getopt_long takes any unique prefix, but a later flag could make it ambiguous or change its
// meaning.
static void refuse_prefix(const struct cli_args *args, char **argv, enum cli_flag id)
{
	const char *typed =
		optarg && optarg == argv[optind - 1] ? argv[optind - 2] : argv[optind - 1];
	size_t len = strcspn(typed, "=");
	if (len != strlen(flags[id].name) + 2)
		cli_usage_error(args, "unknown option '%.*s'", (int)len, typed);
}

void cli_parse(struct cli_args *args, int argc, char **argv)
{
	struct option options[NUM_FLAGS + 1] = {
		{"help", no_argument, NULL, FIRST_LONG + FLAG_HELP}};
	char letters[2 * NUM_FLAGS + 3] = ":h", *end = letters + 2;
	for (size_t i = 0; args->command->flags[i]; i++) {
		const struct flag *flag = &flags[args->command->flags[i]];
		options[i + 1] = (struct option){flag->name,
						 flag->optional ? optional_argument
						 : flag->value	? required_argument
								: no_argument,
						 NULL, FIRST_LONG + (int)args->command->flags[i]};
		if (flag->letter)
			end += sprintf(end, flag->value ? "%c:" : "%c", flag->letter);
	}
	for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
		if (code == ':')
			cli_usage_error(args, "%s needs %s", argv[optind - 1],
					flags[flag_of(args, optopt)].value);
		if (code == '?' && optopt > 0 && optopt < FIRST_LONG)
			cli_usage_error(args, "unknown option '-%c'", optopt);
		if (code == '?')
			cli_usage_error(args, "unknown option '%s'", argv[optind - 1]);
		if (code >= FIRST_LONG)
			refuse_prefix(args, argv, flag_of(args, code));
		uint64_t number;
		if (flags[flag_of(args, code)].optional && !optarg && optind < argc &&
		    rk_str_to_number(rk_str(argv[optind]), 10, &number))
			optarg = argv[optind++];
		take_flag(args, flag_of(args, code), optarg ? optarg : "");
	}
	for (int i = optind; i < argc; i++)
		rk_push(&args->arena, &args->operands, argv[i]);
	if (args->operands.len < args->command->min_operands)
		cli_usage_error(args, "expected %s", args->command->synopsis);
	if (args->operands.len > args->command->max_operands)
		cli_usage_error(args, "unexpected argument '%s'",
				args->operands.data[args->command->max_operands]);
}

const char *cli_value(const struct cli_args *args, enum cli_flag flag)
{
	return args->values[flag].len ? args->values[flag].data[0] : NULL;
}

const char *cli_required(const struct cli_args *args, enum cli_flag flag)
{
	if (!args->values[flag].len)
		cli_usage_error(args, "--%s %s is required", flags[flag].name, flags[flag].value);
	return args->values[flag].data[0];
}

double cli_percent(const struct cli_args *args, enum cli_flag flag, double otherwise)
{
	const char *text = cli_value(args, flag);
	if (!text)
		return otherwise;
	char *end;
	double percent = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
		cli_usage_error(args, "--%s takes a number from 0 to 100, not '%s'",
				flags[flag].name, text);
	return percent;
}

uint32_t cli_count(const struct cli_args *args, enum cli_flag flag, uint32_t least, uint32_t most,
		   uint32_t otherwise)
{
	const char *text = cli_value(args, flag);
	uint64_t count = otherwise;
	if (text && *text &&
	    (!rk_str_to_number(rk_str(text), 10, &count) || count < least || count > most))
		cli_usage_error(args, "--%s takes a whole number from %u to %u, not '%s'",
				flags[flag].name, least, most, text);
	return (uint32_t)count;
}

uint32_t cli_choice(const struct cli_args *args, enum cli_flag flag, const char *const *words,
		    uint32_t otherwise)
{
	RK_SCRATCH scratch = {0};
	const char *text = cli_value(args, flag), *known = words[0];
	if (!text)
		return otherwise;
	for (uint32_t i = 0; words[i]; i++) {
		if (strcmp(text, words[i]) == 0)
			return i;
		known = i ? rk_format(&scratch, "%s%s%s", known, words[i + 1] ? ", " : " or ",
				      words[i])
			  : known;
	}
	cli_usage_error(args, "--%s takes %s, not '%s'", flags[flag].name, known, text);
}

const char *cli_flag_name(enum cli_flag flag)
{
	return flags[flag].name;
}
