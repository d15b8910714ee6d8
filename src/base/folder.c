#include "base/folder.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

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

struct rk_error *rk_folder_find(struct rk_arena *arena, const char *path, const char *suffix,
				rk_argv *out)
{
	rk_argv names = {0};
	RK_TRY(rk_folder_list(arena, path, &names));
	rk_each (name, &names) {
		const char *inner = rk_format(arena, "%s/%s", path, *name);
		struct stat info;
		if (lstat(inner, &info) == 0 && S_ISDIR(info.st_mode))
			RK_TRY(rk_folder_find(arena, inner, suffix, out));
		else if (rk_str_ends(rk_str(*name), suffix) && (!*suffix || rk_is_file(inner)))
			rk_push(arena, out, inner);
	}
	return NULL;
}

struct rk_error *rk_folder_make(const char *path)
{
	RK_SCRATCH scratch = {0};
	char *whole = rk_format(&scratch, "%s/", path);
	for (char *slash = whole; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(whole, 0777) && errno != EEXIST)
			return rk_error_errno("cannot make the folder %s", whole);
	}
	return NULL;
}
