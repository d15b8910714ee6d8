#include "compile/commands.h"

#include "base/file.h"
#include "base/json.h"

enum {
	MAX_RESPONSE_FILES = 200 // in one command; they may name one another
};

bool rk_is_source_name(const char *path)
{
	return rk_words_find(rk_str(path),
			     RK_WORDS(".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cp", ".CPP"),
			     rk_str_ends);
}

uint32_t rk_launcher_flag_words(const char *word)
{
	struct rk_str name = {word, strcspn(word, "=")};
	if (!rk_words_find(name, RK_WORDS("--db", "--match", "--profile", "--binary"), rk_str_is))
		return 0;
	return word[name.len] ? 1 : 2;
}

bool rk_flag_takes_value(const char *flag)
{
	return rk_words_find(
		rk_str(flag),
		RK_WORDS(RK_PATH_FLAGS, "-include", "-imacros", "-include-pch", "-D", "-U", "-x",
			 "-o", "-MF", "-MT", "-MQ", "-MJ", "-Xclang", "-Xlinker", "-Xassembler",
			 "-Xpreprocessor", "-mllvm", "--param", "-target", "-L", "-l", "-B",
			 "-arch", "-aux-info", "-gen-cdb-fragment-path", "-dumpdir", "-dumpbase",
			 "-dumpbase-ext", "--serialize-diagnostics", "-dependency-file", "-iprefix",
			 "-iwithprefix", "-iwithprefixbefore", "-imultilib", "-ivfsoverlay", "-z",
			 "-u", "-e", "-T"),
		rk_str_is);
}

// The index of the word after `rekindle tune cc` and its flags, or 0 if the command is another.
static uint32_t after_own_launcher(rk_argv argv)
{
	if (argv.len <= 3 || strcmp(argv.data[1], "tune") != 0 || strcmp(argv.data[2], "cc") != 0)
		return 0;
	uint32_t next = 3, words;
	while (next + 1 < argv.len && (words = rk_launcher_flag_words(argv.data[next])))
		next += words;
	return next;
}

// As in `env LANG=C` or `ccache debug=true`.
static bool is_setting(const char *word)
{
	return word[strcspn(word, "=/")] == '=';
}

static bool is_launcher(const char *word)
{
	return is_setting(word) ||
	       rk_words_find(rk_str(rk_path_base(word)),
			     RK_WORDS("env", "ccache", "sccache", "distcc", "icecc", "buildcache"),
			     rk_str_is);
}

static void add_word(struct rk_arena *arena, const char *directory, const char *word,
		     uint32_t *files_left, rk_argv *out)
{
	const char *path =
		*word == '@' && *files_left ? rk_path_real(arena, directory, word + 1) : NULL;
	struct rk_str text;
	struct rk_error *err = path ? rk_file_load(arena, path, &text) : NULL;
	rk_argv inner = {0};
	if (path && !err) {
		--*files_left;
		rk_argv_split(arena, &inner, text.data);
	} else {
		rk_push(arena, out, word);
	}
	rk_error_free(err);
	rk_each (next, &inner)
		add_word(arena, directory, *next, files_left, out);
}

// Expands @FILE, and drops the launchers that stand before the compiler.
static rk_argv plain_command(struct rk_arena *arena, const char *directory, rk_argv argv,
			     rk_argv *settings)
{
	rk_argv plain = {0};
	uint32_t files_left = MAX_RESPONSE_FILES;
	uint32_t first = after_own_launcher(argv);
	if (first && first < argv.len &&
	    (*argv.data[first] == '-' || rk_is_source_name(argv.data[first])))
		rk_push(arena, &plain, "cc");
	for (;
	     first + 1 < argv.len && is_launcher(argv.data[first]) && *argv.data[first + 1] != '-';
	     first++)
		if (is_setting(argv.data[first]))
			rk_push(arena, settings, argv.data[first]);
	for (uint32_t i = first; i < argv.len; i++)
		add_word(arena, directory, argv.data[i], &files_left, &plain);
	return plain;
}

rk_compiles rk_compiles_of(struct rk_arena *arena, const char *directory, rk_argv argv)
{
	rk_compiles found = {0};
	rk_argv settings = {0};
	argv = plain_command(arena, directory, argv, &settings);
	bool is_said = false; // -x has said that the next files are C or C++
	for (uint32_t i = 1; i < argv.len; i++) {
		const char *word = argv.data[i];
		if (rk_str_starts(rk_str(word), "-x"))
			is_said = rk_words_find(
				rk_str(word[2] || i + 1 == argv.len ? word + 2 : argv.data[i + 1]),
				RK_WORDS("c", "c++"), rk_str_is);
		if (rk_flag_takes_value(word))
			i++;
		else if (*word != '-' && (is_said || rk_is_source_name(word)))
			rk_push(arena, &found,
				(struct rk_compile){directory, rk_path_real(arena, directory, word),
						    argv, .source = i, .settings = settings});
	}
	return found;
}

static struct rk_error *read_entry(struct rk_arena *arena, const char *folder, json_t *entry,
				   rk_compiles *out)
{
	const char *directory, *file, *command = NULL;
	json_t *arguments = NULL, *word;
	json_error_t problem;
	if (json_unpack_ex(entry, &problem, 0, "{ss ss s?s s?o}", "directory", &directory, "file",
			   &file, "command", &command, "arguments", &arguments))
		return rk_error_new("%s", problem.text);
	rk_argv argv = {0};
	size_t i;
	json_array_foreach (arguments, i, word) {
		if (!json_is_string(word))
			return rk_error_new("an argument is not a string");
		rk_push(arena, &argv, rk_str_dup(arena, rk_str(json_string_value(word))));
	}
	if (command && !argv.len)
		rk_argv_split(arena, &argv, command);
	if (!argv.len)
		return rk_error_new("it has neither a command nor arguments");
	const char *listed = rk_path_join(arena, folder, directory);
	directory = rk_str_dup(arena, rk_str(rk_path_real(arena, folder, directory)));
	struct rk_str path = rk_str(rk_path_real(arena, directory, file));
	// bear also sees clang start itself.
	if (argv.len > 1 && strcmp(argv.data[1], "-cc1") == 0)
		return NULL;
	rk_compiles named = rk_compiles_of(arena, directory, argv);
	rk_each (compile, &named)
		if ((named.len == 1 && rk_is_source_name(file)) || rk_str_is(path, compile->path)) {
			compile->listed_directory = listed;
			rk_push(arena, out, *compile);
			return NULL;
		}
	return rk_is_source_name(file) ? rk_error_new("its command does not name %s", file) : NULL;
}

struct rk_error *rk_compiles_read(struct rk_arena *arena, const char *path, rk_compiles *out)
{
	if (rk_is_directory(path))
		path = rk_path_join(arena, path, "compile_commands.json");
	if (!rk_is_file(path))
		return rk_error_new("there is no %s; CMake writes it with "
				    "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and bear does for make",
				    path);
	RK_JSON *root = NULL;
	RK_TRY(rk_json_read(path, &root));
	if (!json_is_array(root))
		return rk_error_new("%s: expected a list of compile commands", path);
	const char *folder = rk_path_join(arena, rk_path_real(arena, NULL, path), "..");
	size_t i;
	json_t *entry;
	json_array_foreach (root, i, entry)
		RK_TRY(rk_error_wrap(read_entry(arena, folder, entry, out), "%s: entry %zu", path,
				     i + 1));
	return NULL;
}
