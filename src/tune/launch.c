#include "tune/launch.h"

#include "base/file.h"
#include "tune/edit.h"
#include "tune/stand_in.h"

#include <fcntl.h>
#include <unistd.h>

// These put the source's path, its flow or the command where no prefix map reaches: into further
// files, into packed data or into hashes.
static bool records_source(struct rk_str flag)
{
	return rk_str_among(
		flag,
		"--coverage* -MJ* -emit-llvm* -fcallgraph-info* -fcoverage-* -fcs-profile-* "
		"-fdump-* -fembed-bitcode* -flto* -fopt-info* -fprofile-* -frecord-* -fsanitize=* "
		"-fsanitize-coverage* -fsave-optimization-record* -fstack-usage* -ftest-coverage* "
		"-funique-internal-linkage-names* -gembed-source* -grecord-command-line* -gz* "
		"-Wa,--compress-debug* -Wl,--compress-debug* -save-temps* --save-temps*");
}

bool rk_launch_applies(const rk_argv *argv)
{
	bool optimizes = false, lists_inputs = false, names_output = false;
	rk_each (word, argv) {
		struct rk_str flag = rk_str(*word);
		if (rk_str_among(flag, "-E -M -MM - -o- -fsyntax-only") || records_source(flag))
			return false;
		if (rk_str_starts(flag, "-O"))
			optimizes = !flag.data[2] || !strchr("0gsz", flag.data[2]);
		lists_inputs |= rk_str_is(flag, "-MD") || rk_str_is(flag, "-MMD");
		names_output |= rk_str_among(flag, "-c -S -o* -MF*");
	}
	// Linking a.out, each compiler has its own name for the dependency file that we must
	// correct.
	return optimizes && (names_output || !lists_inputs);
}

static const char *with_suffix(struct rk_arena *arena, const char *path, const char *suffix)
{
	const char *dot = strrchr(rk_path_base(path), '.');
	return rk_format(arena, "%.*s%s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path,
			 suffix);
}

// Where the command lists the files that it read, or NULL.
static const char *dependency_file(struct rk_arena *arena, const struct rk_compile *compile)
{
	const char *named = NULL, *output = rk_path_base(compile->argv.data[compile->source]);
	bool wanted = false;
	for (uint32_t i = 1; i < compile->argv.len; i++) {
		const char *word = compile->argv.data[i];
		const char *value = rk_flag_takes_value(word) && ++i < compile->argv.len
					    ? compile->argv.data[i]
					    : NULL;
		struct rk_str flag = rk_str(word);
		wanted |= rk_str_is(flag, "-MD") || rk_str_is(flag, "-MMD");
		if (rk_str_starts(flag, "-Wp,-MD,") || rk_str_starts(flag, "-Wp,-MMD,"))
			return strrchr(word, ',') + 1;
		if (rk_str_starts(flag, "-MF"))
			named = value ? value : word + strlen("-MF");
		else if (rk_str_starts(flag, "-o"))
			output = value ? value : word + strlen("-o");
	}
	return !wanted ? NULL : named ? named : with_suffix(arena, output, ".d");
}

// The file that the command makes of the source.
static const char *output_file(struct rk_arena *arena, const struct rk_compile *compile)
{
	const char *named = NULL, *suffix = NULL;
	for (uint32_t i = 1; i < compile->argv.len; i++) {
		const char *word = compile->argv.data[i];
		bool pair = rk_flag_takes_value(word) && i + 1 < compile->argv.len;
		if (rk_str_starts(rk_str(word), "-o"))
			named = pair ? compile->argv.data[i + 1] : word + strlen("-o");
		else if (strcmp(word, "-S") == 0)
			suffix = ".s";
		else if (strcmp(word, "-c") == 0 && !suffix)
			suffix = ".o";
		i += pair;
	}
	const char *source = rk_path_base(compile->argv.data[compile->source]);
	return named ? named : suffix ? with_suffix(arena, source, suffix) : "a.out";
}

// Whether what the compiler made names the temporary folder, in spite of the prefix maps.
static struct rk_error *has_leak(const char *folder, const struct rk_compile *compile, bool *out)
{
	RK_SCRATCH scratch = {0};
	const char *path = output_file(&scratch, compile), *name = rk_path_base(folder);
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	if (rk_is_file(path))
		RK_TRY(rk_input_peek(path, &input));
	struct rk_str made = input.bytes;
	*out = made.len && memmem(made.data, made.len, name, strlen(name));
	return NULL;
}

static struct rk_error *overwrite_all(const char *path, struct rk_str old, const char *new)
{
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_peek(path, &input));
	struct rk_str rest = input.bytes;
	for (const char *at; rest.len && (at = memmem(rest.data, rest.len, old.data, old.len));) {
		int file = open(path, O_WRONLY | O_CLOEXEC);
		bool written = file >= 0 && pwrite(file, new, old.len, at - input.bytes.data) ==
						    (ssize_t)old.len;
		if ((file >= 0 && close(file) != 0) || !written)
			return rk_error_errno("cannot write %s", path);
		rest = rk_str_skip(rest, (size_t)(at - rest.data) + old.len);
	}
	return NULL;
}

// clang notes the checksum of what it compiled, by which debuggers and `carry` judge the source.
static struct rk_error *fix_checksum(const struct rk_loop_file *file, struct rk_md5 copy)
{
	RK_SCRATCH scratch = {0};
	const char *path = output_file(&scratch, file->compile);
	struct rk_md5 real = rk_str_md5(file->text);
	if (!rk_is_file(path))
		return NULL;
	struct rk_str old = {copy.bytes, sizeof(copy.bytes)},
		      new = {real.bytes, sizeof(real.bytes)};
	RK_TRY(overwrite_all(path, old, new.data));
	return overwrite_all(path, rk_str(rk_str_hex(&scratch, old)), rk_str_hex(&scratch, new));
}

static const char *as_make_has_it(struct rk_arena *arena, const char *path)
{
	struct rk_str text = rk_str_replace(arena, rk_str(path), " ", "\\ ");
	return rk_str_replace(arena, rk_str_replace(arena, text, "#", "\\#"), "$", "$$").data;
}

static struct rk_error *fix_dependencies(struct rk_arena *arena, const struct rk_compile *compile,
					 const struct rk_stand_in *stand_in)
{
	const char *path = dependency_file(arena, compile);
	if (!path || !rk_is_file(path))
		return NULL;
	struct rk_str text;
	RK_TRY(rk_file_load(arena, path, &text));
	return rk_file_save(path,
			    rk_str_replace(arena, text, as_make_has_it(arena, stand_in->mirror),
					   as_make_has_it(arena, stand_in->folder)));
}

static struct rk_error *has_new_warning(const char *folder, const rk_loop_files *files,
					uint32_t warnings, bool *out)
{
	uint64_t usual = 0;
	for (uint32_t i = 0; usual < warnings && i < files->len; i++) {
		uint32_t count;
		RK_TRY(rk_count_warnings(folder, files->data[i].compile, NULL, "", &count));
		usual += count == RK_NONE ? 0 : count;
	}
	*out = warnings > usual;
	return NULL;
}

struct rk_error *rk_launch(struct rk_arena *arena, const rk_loop_files *files,
			   const rk_changes *changes, enum rk_family family,
			   struct rk_process_result *result, bool *done)
{
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	struct rk_stand_in *stand_ins = rk_arena_array(arena, struct rk_stand_in, files->len);
	rk_argv argv = files->data[0].compile->argv;
	rk_vec_keep(arena, &argv);
	for (uint32_t i = 0; i < files->len; i++) {
		const struct rk_loop_file *file = &files->data[i];
		struct rk_str text = rk_edit_text(arena, file, changes, family, RK_EDIT_INLINE);
		if (text.len == file->text.len)
			continue;
		RK_TRY(rk_stand_in_make(arena, rk_format(arena, "%s/%u", folder.path, i),
					file->compile, text, &stand_ins[i]));
		if (!stand_ins[i].macro_map || !stand_ins[i].debug_map)
			return rk_error_new(
				"a prefix map cannot name the folder of %s, as it holds a '='",
				file->compile->path);
		argv.data[file->compile->source] = stand_ins[i].path;
		rk_push(arena, &argv, stand_ins[i].macro_map);
		rk_push(arena, &argv, stand_ins[i].debug_map);
	}
	rk_push(arena, &argv, NULL);
	struct rk_process process = {argv.data, .environment = rk_english_messages,
				     .capture = true};
	RK_TRY(rk_process_run(arena, &process, result));
	bool worse = result->status;
	if (!worse)
		RK_TRY(has_new_warning(folder.path, files, rk_warnings_in(result->err), &worse));
	for (uint32_t i = 0; !worse && i < files->len; i++)
		RK_TRY(has_leak(folder.path, files->data[i].compile, &worse));
	for (uint32_t i = 0; !worse && i < files->len; i++) {
		if (!stand_ins[i].path)
			continue;
		result->err = rk_str_replace(arena, result->err, stand_ins[i].mirror,
					     stand_ins[i].folder);
		RK_TRY(fix_checksum(&files->data[i], stand_ins[i].checksum));
		RK_TRY(fix_dependencies(arena, files->data[i].compile, &stand_ins[i]));
	}
	*done = !worse;
	return NULL;
}
