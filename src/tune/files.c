#include "tune/files.h"

#include "base/file.h"

#include <dirent.h>
#include <libiberty.h>
#include <stdlib.h>

struct rk_str rk_str_replace(struct rk_arena *arena, struct rk_str text, const char *old,
			     const char *new)
{
	struct rk_bytes result = {.arena = arena};
	for (const char *at; text.len && (at = memmem(text.data, text.len, old, strlen(old)));) {
		rk_put_str(&result, rk_str_head(text, (size_t)(at - text.data)));
		rk_put_str(&result, rk_str(new));
		text = rk_str_skip(text, (size_t)(at - text.data) + strlen(old));
	}
	rk_put_str(&result, text);
	return (struct rk_str){rk_str_dup(arena, rk_bytes_str(&result)), result.list.len};
}

void rk_argv_split(struct rk_arena *arena, rk_argv *argv, const char *text)
{
	char **words = rk_must(buildargv(text));
	for (char **word = words; *word; word++)
		if (**word)
			rk_push(arena, argv, rk_str_dup(arena, rk_str(*word)));
	freeargv(words);
}

struct rk_error *rk_file_load(struct rk_arena *arena, const char *path, struct rk_str *out)
{
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_open(path, &input));
	*out = (struct rk_str){rk_str_dup(arena, input.bytes), input.bytes.len};
	return NULL;
}

struct rk_error *rk_file_save(const char *path, struct rk_str bytes)
{
	RK_CLEANUP(rk_output_close) struct rk_output out = {0};
	RK_TRY(rk_output_open(path, &out));
	if (bytes.len)
		fwrite(bytes.data, 1, bytes.len, out.stream);
	return rk_output_commit(&out);
}

const char *rk_path_inside(const char *folder, const char *path)
{
	size_t len = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
	return strncmp(folder, path, len) == 0 && path[len] == '/' ? path + len + 1 : NULL;
}

struct rk_error *rk_folder_list(struct rk_arena *arena, const char *path, rk_argv *out)
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, alphasort);
	if (count < 0)
		return rk_error_errno("cannot list %s", path);
	for (int i = 0; i < count; i++) {
		struct rk_str name = rk_str(entries[i]->d_name);
		if (!rk_str_is(name, ".") && !rk_str_is(name, ".."))
			rk_push(arena, out, rk_str_dup(arena, name));
		free(entries[i]);
	}
	free(entries);
	return NULL;
}
