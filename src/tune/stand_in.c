#include "tune/stand_in.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const rk_english_messages[] = {"LANGUAGE=C", NULL};

// Makes `base` plus `folder`, with a link for each name in `folder` but `except`.
static struct rk_error *mirror_folder(const char *base, const char *folder, struct rk_str except)
{
	RK_SCRATCH scratch = {0};
	const char *mirror = rk_format(&scratch, "%s%s", base, folder);
	if (mkdir(mirror, 0700) != 0)
		return rk_error_errno("cannot make %s", mirror);
	rk_argv names = {0};
	// A folder far above may be closed to us. If it was needed, the compiler will say so.
	rk_error_free(rk_folder_list(&scratch, folder, &names));
	rk_each (name, &names)
		if (!rk_str_is(except, *name) &&
		    symlink(rk_format(&scratch, "%s%s", folder, *name),
			    rk_format(&scratch, "%s%s", mirror, *name)) != 0)
			return rk_error_errno("cannot make a link in %s", mirror);
	return NULL;
}

// The command's own maps would not apply to the result of ours, so ours does their work too.
static const char *mapping_flag(struct rk_arena *arena, const struct rk_compile *compile,
				const struct rk_stand_in *stand_in, const char *flag)
{
	const char *folder = stand_in->folder, *mapped = folder;
	rk_each (word, &compile->argv) {
		if (!rk_str_starts(rk_str(*word), flag) &&
		    !rk_str_starts(rk_str(*word), "-ffile-prefix-map="))
			continue;
		const char *from = strchr(*word, '=') + 1, *to = strchr(from, '=');
		if (to && strncmp(folder, from, (size_t)(to - from)) == 0)
			mapped = rk_format(arena, "%s%s", to + 1, folder + (to - from));
	}
	if (strchr(stand_in->mirror, '=') || strchr(mapped, '='))
		return NULL;
	return rk_format(arena, "%s%s=%s", flag, stand_in->mirror, mapped);
}

struct rk_error *rk_stand_in_make(struct rk_arena *arena, const char *base,
				  const struct rk_compile *compile, struct rk_str text,
				  struct rk_stand_in *out)
{
	const char *typed = compile->argv.data[compile->source], *name = rk_path_base(typed);
	out->folder = rk_format(arena, "%.*s", (int)(name - typed), typed);
	const char *folder =
		rk_path_real(arena, compile->directory, rk_format(arena, "%s.", out->folder));
	const char *path = rk_path_join(arena, folder, name);
	struct stat real;
	if (stat(path, &real) != 0)
		return rk_error_errno("cannot read %s", path);
	for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
		RK_TRY(mirror_folder(base, rk_format(arena, "%.*s", (int)(slash + 1 - path), path),
				     (struct rk_str){slash + 1, strcspn(slash + 1, "/")}));
	out->path = rk_format(arena, "%s%s", base, path);
	out->mirror =
		rk_format(arena, "%.*s", (int)(rk_path_base(out->path) - out->path), out->path);
	out->macro_map = mapping_flag(arena, compile, out, "-fmacro-prefix-map=");
	out->debug_map = mapping_flag(arena, compile, out, "-fdebug-prefix-map=");
	out->checksum = rk_str_md5(text);
	RK_TRY(rk_file_save(out->path, text));
	// __TIMESTAMP__ is the time of the file's last change.
	if (utimensat(AT_FDCWD, out->path, (struct timespec[]){real.st_atim, real.st_mtim}, 0) != 0)
		return rk_error_errno("cannot give %s the time of %s", out->path, path);
	return NULL;
}

uint32_t rk_warnings_in(struct rk_str messages)
{
	uint32_t count = 0;
	for (const char *at = messages.data; (at = strstr(at, "warning: ")); at++)
		count++;
	return count;
}

static bool names_an_output(struct rk_str flag)
{
	return rk_str_among(flag, "-o* -M* -Wp,-M* -save-temps* -c");
}

struct rk_error *rk_try_compile(struct rk_arena *arena, const char *folder,
				const struct rk_compile *compile,
				const struct rk_stand_in *stand_in, const char *extra,
				struct rk_process_result *result)
{
	RK_SCRATCH scratch = {0};
	rk_argv argv = {0};
	const char *const *words = compile->argv.data;
	for (uint32_t i = 0; i < compile->argv.len; i++) {
		bool pair = rk_flag_takes_value(words[i]) && i + 1 < compile->argv.len;
		if (i == compile->source) {
			rk_push(&scratch, &argv,
				stand_in && !stand_in->is_included ? stand_in->path : words[i]);
		} else if (!names_an_output(rk_str(words[i])) &&
			   (*words[i] == '-' || !rk_is_source_name(words[i]))) {
			rk_push(&scratch, &argv, words[i]);
			if (pair)
				rk_push(&scratch, &argv, words[i + 1]);
		}
		i += pair;
	}
	rk_argv_split(&scratch, &argv, extra);
	rk_argv_split(&scratch, &argv, "-fno-lto -S -o");
	rk_push(&scratch, &argv, rk_path_join(&scratch, folder, RK_TRIAL_OUTPUT));
	rk_push(&scratch, &argv, NULL);
	struct rk_process process = {argv.data, compile->directory, rk_english_messages,
				     .capture = true};
	return rk_process_run(arena, &process, result);
}

struct rk_error *rk_count_warnings(const char *folder, const struct rk_compile *compile,
				   const struct rk_stand_in *stand_in, const char *extra,
				   uint32_t *count)
{
	RK_SCRATCH scratch = {0};
	struct rk_process_result result;
	RK_TRY(rk_try_compile(&scratch, folder, compile, stand_in, extra, &result));
	*count = result.status ? RK_NONE : rk_warnings_in(result.err);
	return NULL;
}
