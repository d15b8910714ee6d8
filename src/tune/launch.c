#include "tune/launch.h"

#include "base/file.h"
#include "tune/edit.h"
#include "tune/stand_in.h"

bool rk_launch_applies(const rk_argv *argv)
{
	bool optimizes = false, lists_inputs = false, names_output = false;
	rk_each (word, argv) {
		struct rk_str flag = rk_str(*word);
		if (rk_str_is(flag, "-E") || rk_str_is(flag, "-M") || rk_str_is(flag, "-MM") ||
		    rk_str_is(flag, "-") || rk_str_is(flag, "-fsyntax-only") ||
		    rk_str_is(flag, "--coverage") || rk_str_is(flag, "-ftest-coverage") ||
		    rk_str_starts(flag, "-fprofile-") || rk_str_starts(flag, "-MJ"))
			return false;
		if (rk_str_starts(flag, "-O"))
			optimizes = !flag.data[2] || !strchr("0gsz", flag.data[2]);
		lists_inputs |= rk_str_is(flag, "-MD") || rk_str_is(flag, "-MMD");
		names_output |= rk_str_is(flag, "-c") || rk_str_is(flag, "-S") ||
				rk_str_starts(flag, "-o") || rk_str_starts(flag, "-MF");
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
	*done = !worse;
	for (uint32_t i = 0; *done && i < files->len; i++) {
		if (!stand_ins[i].path)
			continue;
		result->err = rk_str_replace(arena, result->err, stand_ins[i].mirror,
					     stand_ins[i].folder);
		RK_TRY(fix_dependencies(arena, files->data[i].compile, &stand_ins[i]));
	}
	return NULL;
}
