#include "base/folder_output.h"

#include "base/folder.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct rk_error *rk_folder_output_open(const char *path, struct rk_folder_output *out)
{
	*out = (struct rk_folder_output){0};
	bool is_there = access(path, F_OK) == 0;
	if (rk_is_standard_output(path) || (is_there && !rk_is_directory(path)))
		return rk_error_usage("a product gives a file for each module, so -o takes a "
				      "folder, and '%s' is none",
				      path);
	if (is_there ? access(path, W_OK) != 0 : mkdir(path, 0777) != 0)
		return rk_error_errno("cannot write in the folder %s", path);
	*out = (struct rk_folder_output){.path = path, .was_made = !is_there};
	return NULL;
}

void rk_folder_output_defer(const struct rk_folder_output *folder)
{
	if (folder->was_made)
		rmdir(folder->path);
}

FILE *rk_folder_output_add(struct rk_folder_output *folder, const char *name)
{
	struct rk_pending_file *file = rk_arena_new(&folder->arena, struct rk_pending_file);
	bool has_slash = rk_str_ends(rk_str(folder->path), "/");
	file->path = rk_format(&folder->arena, "%s%s%s", folder->path, has_slash ? "" : "/", name);
	rk_push(&folder->arena, &folder->files, file);
	return file->stream = rk_must(open_memstream(&file->data, &file->len));
}

void rk_folder_output_drop(struct rk_folder_output *folder)
{
	struct rk_pending_file *file = folder->files.data[--folder->files.len];
	fclose(file->stream);
	free(file->data);
	rk_output_close(&file->output);
}

struct rk_error *rk_folder_output_flush(struct rk_folder_output *folder)
{
	rk_each (pending, &folder->files) {
		struct rk_pending_file *file = *pending;
		if (fflush(file->stream) != 0 || ferror(file->stream))
			rk_must(NULL);
		RK_TRY(rk_folder_make(rk_format(&folder->arena, "%.*s",
						(int)(rk_path_base(file->path) - file->path),
						file->path)));
		RK_TRY(rk_output_open(file->path, &file->output));
		file->output.spares_inputs = true;
		fwrite(file->data, 1, file->len, file->output.stream);
		RK_TRY(rk_output_flush(&file->output));
	}
	return NULL;
}

struct rk_error *rk_folder_output_commit(struct rk_folder_output *folder)
{
	rk_each (file, &folder->files)
		RK_TRY(rk_output_commit(&(*file)->output));
	return NULL;
}

void rk_folder_output_close(struct rk_folder_output *folder)
{
	while (folder->files.len)
		rk_folder_output_drop(folder);
	rk_folder_output_defer(folder);
	rk_arena_deinit(&folder->arena);
	*folder = (struct rk_folder_output){0};
}
