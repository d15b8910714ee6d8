// The line map for a line profile, whose new build may not exist yet.
#include "carry/lines/steps.h"

#include "base/file.h"
#include "carry/lines/packed.h"
#include "match/files.h"
#include "model/source_check.h"

#include <dirent.h>
#include <stdlib.h>

static void drop_comments(void *context, struct rk_worker *worker, uint32_t file)
{
	struct rk_text *text = &((struct rk_source_file *)context)[file].text;
	*text = rk_text_without_comments(&worker->arena, text);
}

// All files are read, because a function may have moved to any of them. `program` may be NULL.
static struct rk_error *read_side(struct rk_pool *pool, const struct rk_program *program,
				  const struct rk_tree *tree, const struct rk_strings *paths,
				  struct rk_line_side *out)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	uint32_t count = paths->text.len;
	struct rk_source_file *files = rk_arena_array(arena, struct rk_source_file, count);
	bool *wanted = rk_arena_array(arena, bool, count);
	for (uint32_t file = 0; file < count; file++) {
		files[file].path = rk_str_dup(arena, rk_str(paths->text.data[file]));
		wanted[file] = true;
	}
	RK_TRY(rk_tree_read(tree, pool, files, wanted, count));
	if (program)
		rk_sources_check(program, files);
	*out = (struct rk_line_side){count, files, NULL};
	return NULL;
}

static struct rk_line_side without_comments(struct rk_pool *pool, const struct rk_line_side *side)
{
	struct rk_source_file *files = rk_arena_copy(&rk_pool_caller(pool)->arena, side->files,
						     side->num_files, sizeof(*files));
	rk_pool_run(pool, "dropping comments", side->num_files, drop_comments, files);
	return (struct rk_line_side){side->num_files, files, NULL};
}

static int is_source(const struct dirent *entry)
{
	const char *ending = strrchr(entry->d_name, '.');
	return ending && rk_str_among(rk_str(ending), ".c .cc .cpp .cxx .C .h .hh .hpp .hxx .inc");
}

// Adds the files that only the new tree has in the folder of an old one, under the paths that they
// would have been compiled with. Without an old tree, any file may be such a one.
static void add_neighbours(struct rk_arena *arena, const struct rk_source_file *file,
			   const struct rk_tree *old, const struct rk_tree *new,
			   struct rk_strings *paths)
{
	int folder = (int)(rk_path_base(file->relative) - file->relative);
	const char *before = rk_format(arena, "%s/%.*s", old->directory ?: "", folder,
				       file->relative),
		   *after = rk_format(arena, "%s/%.*s", new->directory, folder, file->relative);
	struct dirent **entries = NULL;
	int count = scandir(after, &entries, is_source, alphasort);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		if (!old->directory || !rk_is_file(rk_path_join(arena, before, name)))
			rk_strings_add(
				arena, paths,
				rk_str(rk_format(arena, "%.*s%s",
						 (int)(rk_path_base(file->path) - file->path),
						 file->path, name)));
		free(entries[i]);
	}
	free(entries);
}

static struct rk_strings expected_paths(struct rk_arena *arena, const struct rk_line_side *files,
					const struct rk_tree *old, const struct rk_tree *new)
{
	struct rk_strings paths = {0};
	struct rk_map folders = {0};
	for (uint32_t i = 0; i < files->num_files; i++) {
		const struct rk_source_file *file = &files->files[i];
		if (!file->relative)
			continue;
		rk_strings_add(arena, &paths, rk_str(file->path));
		struct rk_str folder = {file->path,
					(size_t)(rk_path_base(file->path) - file->path)};
		if (!new->revision && rk_map_add(arena, &folders, rk_str_hash(folder), i) == i)
			add_neighbours(arena, file, old, new, &paths);
	}
	return paths;
}

struct rk_error *rk_lines_map_sources(const struct rk_lines_carry_inputs *inputs,
				      struct rk_line_map *out)
{
	RK_SCRATCH scratch = {0};
	const struct rk_program *old = inputs->old, *new = inputs->new;
	const struct rk_match_options *options = &inputs->options;
	struct rk_pool *pool = old->pool;
	struct rk_line_side before, after;
	if (inputs->pack)
		before = (struct rk_line_side){inputs->pack->num_files, inputs->pack->files, NULL};
	else
		RK_TRY(read_side(pool, old, &inputs->old_sources, old->files, &before));
	struct rk_strings paths =
		new ? *new->files
		    : expected_paths(&scratch, &before, &inputs->old_sources, &inputs->new_sources);
	RK_TRY(read_side(pool, new, &inputs->new_sources, &paths, &after));
	out->new = without_comments(pool, &after);
	out->old = inputs->pack ? rk_packed_sources(&rk_pool_caller(pool)->arena, inputs->pack,
						    &after, &out->new)
				: without_comments(pool, &before);
	// A file that is only expected must not keep an old one from its renamed successor.
	struct rk_source_file *found =
		rk_arena_array(&scratch, struct rk_source_file, paths.text.len);
	for (uint32_t file = 0; file < paths.text.len; file++)
		found[file].path =
			new || out->new.files[file].relative ? paths.text.data[file] : "";
	out->new_file = rk_match_files(&rk_pool_caller(pool)->arena, options->metric,
				       out->old.files, out->old.num_files, found, paths.text.len);
	rk_line_map_build(out, pool, options);
	return NULL;
}
