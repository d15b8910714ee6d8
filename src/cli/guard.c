// Files are compared by device and inode, so links and other spellings make no difference. An
// output is refused if it is
//
//   - a file that an operand or a flag names, by what the flag table says of each flag's value;
//   - another output;
//   - a program or a source file, since commands find those through names in other files.
//
// Whatever else a command turns out to read is caught when the output is opened and again before it
// is committed; see `spares_inputs` in base/file.h.
//
// There is one exception: carry, convert and merge may bring an operand up to date in place, if
// the result is of the same format.
#include "cli/guard.h"

#include "formats/table.h"
#include "ops/write.h"

#include <ar.h>
#include <elf.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// No result is ever called so.
static const char *const source_names[] = {"*.[cChH]", "*.cc",	"*.cpp", "*.cxx",
					   "*.c++",    "*.hh",	"*.hpp", "*.hxx",
					   "*.h++",    "*.inc", "*.inl", "compile_commands.json",
					   NULL};
// Nor so, in a folder that the command names. Elsewhere these may be mere abbreviations.
static const char *const names_in_trees[] = {"*.[sSylfFmd]",
					     "*.[fF][0-9][0-9]",
					     "*.asm",
					     "*.rs",
					     "*.go",
					     "*.zig",
					     "*.mm",
					     "*.def",
					     "*.md",
					     "*.tcc",
					     "*.ipp",
					     "*.py",
					     "*.mk",
					     "*[Mm]akefile",
					     "CMakeLists.txt",
					     "*.cmake",
					     "*.in",
					     "*.sh",
					     "meson.build",
					     "build.ninja",
					     "Cargo.toml",
					     "*.[ly][lyp]",
					     NULL};

static bool matches(const char *const *patterns, const char *path)
{
	while (*patterns && fnmatch(*patterns, rk_path_base(path), 0) != 0)
		patterns++;
	return *patterns != NULL;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool stat_output(const char *path, struct stat *out)
{
	return (rk_is_standard_output(path) ? fstat(STDOUT_FILENO, out) : stat(path, out)) == 0;
}

static bool overwrites(const char *output, const char *input)
{
	struct stat x, y;
	return stat_output(output, &x) && S_ISREG(x.st_mode) &&
	       (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &y) : stat(input, &y)) == 0 &&
	       is_same_inode(&x, &y);
}

static bool are_one_output(const char *a, const char *b)
{
	RK_SCRATCH scratch = {0};
	struct rk_output_place x = rk_output_place_of(&scratch, a),
			       y = rk_output_place_of(&scratch, b);
	struct stat first, second;
	if (x.descriptor >= 0 && y.descriptor >= 0)
		return x.descriptor == y.descriptor;
	if (stat_output(a, &first) && stat_output(b, &second))
		return S_ISREG(first.st_mode) && is_same_inode(&first, &second);
	return strcmp(x.path, y.path) == 0;
}

static const char *output_of(const struct cli_args *args, enum cli_flag flag)
{
	return cli_flag_role(flag) == CLI_WRITES_FILE ? cli_value(args, flag) : NULL;
}

static void refuse_if_input(const struct cli_args *args, const char *output, const char *input)
{
	if (output && overwrites(output, input))
		cli_usage_error(args, "'%s' is an input, and would be overwritten",
				strcmp(input, "-") == 0 ? output : input);
}

static bool updates_in_place(const struct cli_args *args, const char *operand)
{
	const char *output = cli_value(args, FLAG_OUTPUT);
	if (!cli_rewrites_profiles(args) || !output || !overwrites(output, operand) ||
	    !rk_is_written_whole(output))
		return false;
	const char *format = cli_value(args, FLAG_FORMAT);
	// With no binary, raw recordings add up to another.
	if (!format && args->command == &cli_merge && !cli_value(args, FLAG_BINARY) &&
	    rk_has_result_format(output, &rk_raw))
		return true;
	return rk_has_result_format(output, format ? rk_format_named(format) : NULL);
}

void cli_guard_input(const struct cli_args *args, const char *path)
{
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		refuse_if_input(args, output_of(args, flag), path);
}

bool cli_guard_operand(struct cli_args *args, const char *path)
{
	bool updates = updates_in_place(args, path);
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		if (flag != FLAG_OUTPUT || !updates)
			refuse_if_input(args, output_of(args, flag), path);
	args->updates_operand |= updates;
	return updates;
}

static bool lies_in(const char *path, const char *folder)
{
	RK_SCRATCH scratch = {0};
	struct stat wanted, found;
	if (stat(folder, &wanted) != 0)
		return false;
	char *parent = rk_str_dup(&scratch, rk_str(path));
	for (char *slash; (slash = strrchr(parent, '/'));) {
		*slash = '\0';
		if (stat(*parent ? parent : "/", &found) == 0 && is_same_inode(&wanted, &found))
			return true;
	}
	return false;
}

static bool is_source(const struct cli_args *args, const char *path)
{
	if (matches(source_names, path))
		return true;
	bool in_tree = false;
	rk_each (operand, &args->operands)
		in_tree |= lies_in(path, *operand);
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		rk_each (value, &args->values[flag])
			in_tree |= cli_flag_role(flag) == CLI_NAMES_FOLDER && lies_in(path, *value);
	return in_tree && (matches(names_in_trees, path) || strstr(path, "/.git/"));
}

// A program may replace a program, but not an object file, an archive or split debug information.
static bool is_other_program(const char *path, bool writes_program)
{
	RK_CLEANUP(rk_input_close) struct rk_input file;
	rk_error_free(rk_input_peek(path, &file));
	Elf64_Ehdr header;
	if (file.bytes.len < sizeof(header) || !rk_str_starts(file.bytes, ELFMAG))
		return rk_str_starts(file.bytes, ARMAG) ||
		       (!writes_program && rk_str_starts(file.bytes, "#!"));
	memcpy(&header, file.bytes.data, sizeof(header));
	return !writes_program || header.e_type == ET_REL;
}

// `own` is the flag that gave the output.
static void check_output(const struct cli_args *args, enum cli_flag own, const char *output)
{
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++) {
		if (flag != own && output_of(args, flag) &&
		    are_one_output(output, cli_value(args, flag)))
			cli_usage_error(args,
					"'%s' is given for two things, and would be overwritten",
					output);
		rk_each (value, &args->values[flag])
			if (cli_flag_role(flag) == CLI_READS_FILE)
				refuse_if_input(args, output, *value);
	}
	if (!rk_is_written_whole(output) || !rk_is_file(output))
		return;
	RK_SCRATCH scratch = {0};
	bool writes_program = own == FLAG_OUTPUT &&
			      (args->command == &cli_instrument || args->command == &cli_yield ||
			       args->command == &cli_optimize);
	if (is_other_program(output, writes_program))
		cli_usage_error(args,
				"'%s' is a program or a part of one, and would be overwritten",
				output);
	if (!(own == FLAG_OUTPUT && args->updates_operand) &&
	    !(writes_program && access(output, X_OK) == 0) &&
	    is_source(args, rk_output_place_of(&scratch, output).path))
		cli_usage_error(args, "'%s' is a source file, and would be overwritten", output);
}

// A word of the user's own command may be --option=FILE.
static const char *file_in_word(const char *word)
{
	return *word == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word;
}

// Such a word may also name a file in a part of it: -iFILE, if=FILE, @FILE or a shell's 'cat FILE'.
// That is a guess, so it does not keep a command from replacing its earlier profile.
static void refuse_if_mentioned(const struct cli_args *args, const char *output, const char *word)
{
	RK_SCRATCH scratch = {0};
	char *rest = rk_str_dup(&scratch, rk_str(word));
	for (const char *part; output && (part = strsep(&rest, " \t\n=@,:;&|<>()'\"`"));) {
		part += *part == '-' && part[1] ? strlen("-i") : 0;
		if (strcmp(part, "-") != 0 && overwrites(output, part) && !rk_holds_profile(part))
			refuse_if_input(args, output, part);
	}
}

static void guard_word(const struct cli_args *args, const char *word)
{
	cli_guard_input(args, file_in_word(word));
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		refuse_if_mentioned(args, output_of(args, flag), word);
}

void cli_guard_derived(struct cli_args *args, const char *path)
{
	rk_each (operand, &args->operands)
		refuse_if_input(args, path, file_in_word(*operand));
	check_output(args, FLAG_OUTPUT, path);
}

void cli_guard(struct cli_args *args, int argc, char **argv)
{
	rk_each (operand, &args->operands) {
		cli_guard_operand(args, *operand);
		if (file_in_word(*operand) != *operand)
			cli_guard_input(args, file_in_word(*operand));
		if (args->command == &cli_record || args->command == &cli_yield)
			guard_word(args, *operand);
	}
	// The user's command gets our standard input.
	if (args->command == &cli_record || args->command == &cli_compare ||
	    args->command == &cli_optimize)
		cli_guard_input(args, "-");
	// A command with a parser of its own keeps the words after "--" apart from its operands.
	for (int i = argc - 1; args->command->parse && i > 0; i--)
		for (int k = i + 1; strcmp(argv[i], "--") == 0 && k < argc; k++)
			guard_word(args, argv[k]);
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		if (output_of(args, flag))
			check_output(args, flag, cli_value(args, flag));
}
