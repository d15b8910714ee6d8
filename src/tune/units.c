#include "tune/units.h"

#include "arch/processor.h"
#include "base/file.h"
#include "tune/costs.h"

#include <sys/stat.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PATH_FLAGS "-I", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot"

static const char *find(struct rk_str word, const char *const *list,
			bool (*test)(struct rk_str, const char *))
{
	while (*list && !test(word, *list))
		list++;
	return *list;
}

bool rk_is_source_name(const char *path)
{
	return find(rk_str(path), LIST(".c", ".cc", ".cpp", ".cxx", ".c++", ".C"), rk_str_ends);
}

uint32_t rk_launcher_flag_words(const char *word)
{
	struct rk_str name = {word, strcspn(word, "=")};
	if (!rk_str_among(name, "--db --match --profile --binary"))
		return 0;
	return word[name.len] ? 1 : 2;
}

bool rk_flag_takes_value(const char *flag)
{
	return find(rk_str(flag),
		    LIST(PATH_FLAGS, "-include", "-imacros", "-include-pch", "-D", "-U", "-x", "-o",
			 "-MF", "-MT", "-MQ", "-MJ", "-Xclang", "-Xlinker", "-Xassembler",
			 "-Xpreprocessor", "-mllvm", "--param", "-target", "-L", "-l"),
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

// Expands @FILE, and drops the launchers that stand before the compiler.
static rk_argv plain_command(struct rk_arena *arena, const char *directory, rk_argv argv)
{
	rk_argv plain = {0};
	uint32_t first = after_own_launcher(argv);
	if (first && first < argv.len &&
	    (*argv.data[first] == '-' || rk_is_source_name(argv.data[first])))
		rk_push(arena, &plain, "cc");
	while (first + 1 < argv.len &&
	       rk_str_among(rk_str(rk_path_base(argv.data[first])), "ccache sccache distcc") &&
	       *argv.data[first + 1] != '-')
		first++;
	for (uint32_t i = first; i < argv.len; i++) {
		const char *word = argv.data[i];
		const char *path = *word == '@' ? rk_path_real(arena, directory, word + 1) : NULL;
		struct rk_str text;
		struct rk_error *err = path ? rk_file_load(arena, path, &text) : NULL;
		if (path && !err)
			rk_argv_split(arena, &plain, text.data);
		else
			rk_push(arena, &plain, word);
		rk_error_free(err);
	}
	return plain;
}

rk_compiles rk_compiles_of(struct rk_arena *arena, const char *directory, rk_argv argv)
{
	rk_compiles found = {0};
	argv = plain_command(arena, directory, argv);
	for (uint32_t i = 1; i < argv.len; i++) {
		const char *word = argv.data[i];
		if (rk_flag_takes_value(word))
			i++;
		else if (*word != '-' && rk_is_source_name(word))
			rk_push(arena, &found,
				(struct rk_compile){directory, rk_path_real(arena, directory, word),
						    argv, i});
	}
	return found;
}

static struct rk_error *read_entry(struct rk_arena *arena, const char *folder, json_t *entry,
				   struct rk_strings *seen, rk_compiles *out)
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
	directory = rk_str_dup(arena, rk_str(rk_path_real(arena, folder, directory)));
	struct rk_str path = rk_str(rk_path_real(arena, directory, file));
	if (!rk_is_source_name(file) || rk_strings_find(seen, path) != RK_NONE)
		return NULL;
	rk_strings_add(arena, seen, path);
	rk_compiles named = rk_compiles_of(arena, directory, argv);
	rk_each (compile, &named)
		if (named.len == 1 || rk_str_is(path, compile->path)) {
			rk_push(arena, out, *compile);
			return NULL;
		}
	return rk_error_new("its command does not name %s", file);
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
	struct rk_strings seen = {0};
	size_t i;
	json_t *entry;
	json_array_foreach (root, i, entry)
		RK_TRY(rk_error_wrap(read_entry(arena, folder, entry, &seen, out), "%s: entry %zu",
				     path, i + 1));
	return NULL;
}

static struct rk_error *add_folder(struct rk_arena *arena, const char *path, const char *compiler,
				   const rk_argv *flags, rk_compiles *out)
{
	rk_argv names = {0};
	RK_TRY(rk_folder_list(arena, path, &names));
	rk_each (name, &names) {
		const char *inner = rk_format(arena, "%s/%s", path, *name);
		struct stat info;
		if (**name != '.' && lstat(inner, &info) == 0 &&
		    (S_ISDIR(info.st_mode) || (S_ISREG(info.st_mode) && rk_is_source_name(inner))))
			RK_TRY(rk_compiles_add(arena, inner, compiler, flags, out));
	}
	return NULL;
}

struct rk_error *rk_compiles_add(struct rk_arena *arena, const char *path, const char *compiler,
				 const rk_argv *flags, rk_compiles *out)
{
	if (rk_is_directory(path))
		return add_folder(arena, path, compiler, flags, out);
	if (!rk_is_file(path))
		return rk_error_new("there is no file %s", path);
	if (!rk_is_source_name(path))
		return rk_error_new("%s is not named as a C or C++ source file", path);
	struct rk_compile compile = {rk_path_real(arena, NULL, "."),
				     .path = rk_path_real(arena, NULL, path)};
	rk_each (earlier, out)
		if (strcmp(earlier->path, compile.path) == 0)
			return NULL;
	rk_push(arena, &compile.argv, compiler);
	rk_push(arena, &compile.argv, "-O3");
	rk_each (flag, flags)
		rk_push(arena, &compile.argv, *flag);
	rk_push(arena, &compile.argv, "-c");
	compile.source = compile.argv.len;
	rk_push(arena, &compile.argv, *path == '-' ? compile.path : path);
	rk_push(arena, out, compile);
	return NULL;
}

rk_argv rk_compile_parse_flags(struct rk_arena *arena, const struct rk_compile *compile)
{
	rk_argv flags = {0};
	if (strstr(rk_path_base(compile->argv.data[0]), "++"))
		rk_push(arena, &flags, "-xc++");
	for (uint32_t i = 1; i < compile->argv.len; i++) {
		const char *word = compile->argv.data[i];
		const char *value = rk_flag_takes_value(word) && ++i < compile->argv.len
					    ? compile->argv.data[i]
					    : NULL;
		struct rk_str flag = rk_str(word);
		const char *takes_path = find(flag, LIST(PATH_FLAGS), rk_str_starts);
		if (takes_path) {
			value = value ? value
				      : word + strlen(takes_path) +
						(word[strlen(takes_path)] == '=');
			rk_push(arena, &flags, takes_path);
			rk_push(arena, &flags, rk_path_join(arena, compile->directory, value));
		} else if (value && rk_str_among(flag, "-include -imacros")) {
			const char *path = rk_path_join(arena, compile->directory, value);
			rk_push(arena, &flags, word);
			rk_push(arena, &flags, rk_is_file(path) ? path : value);
		} else if (rk_flag_selects_target(flag) ||
			   rk_str_among(flag, "-D* -U* -x* -std=* -stdlib=* -O* -nostdinc*") ||
			   rk_str_among(flag, "-ansi -pthread -m32 -ffreestanding -fms-extensions "
					      "-fno-exceptions -fno-rtti -funsigned-char")) {
			rk_push(arena, &flags, rk_format(arena, "%s%s", word, value ? value : ""));
		}
	}
	return flags;
}

// gcc fuses late, so what it fuses depends on the loop's form. By default clang fuses as it parses.
bool rk_compile_loosens_floats(const struct rk_compile *compile, enum rk_family family)
{
	bool can_fuse = false, fuses_late = family == RK_GCC;
	rk_each (word, &compile->argv) {
		struct rk_str flag = rk_str(*word);
		if (rk_flag_widens_floats(flag) ||
		    rk_str_among(flag, "-Ofast -ffast-math -funsafe-math-optimizations "
				       "-fassociative-math -freciprocal-math -ffinite-math-only "
				       "-fno-signed-zeros -ffp-model=fast"))
			return true;
		can_fuse |= rk_flag_may_fuse(flag);
		if (rk_str_starts(flag, "-ffp-contract="))
			fuses_late = rk_str_starts(flag, "-ffp-contract=fast");
	}
	return can_fuse && fuses_late;
}
