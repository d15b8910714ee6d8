// A file is the longest tail of its path that exists in the tree. What comes before that tail is
// where the tree stood at compile time, and most files agree on it. The agreement guards against a
// namesake: /usr/include/string.h is not the tree's string.h.
#include "source/tree.h"

#include "base/file.h"

struct reading {
	const struct rk_tree *tree;
	struct rk_source_file **files;
	struct rk_error **errors;
};

struct rk_error *rk_tree_open(const char *directory, struct rk_tree *out)
{
	*out = (struct rk_tree){directory};
	if (directory && !rk_is_directory(directory))
		return rk_error_new("%s: not a directory; give the root of the source tree",
				    directory);
	return NULL;
}

static const char *next_tail(const char *tail)
{
	const char *slash = strchr(tail, '/');
	return slash ? slash + 1 : NULL;
}

static void locate(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct reading *reading = context;
	struct rk_source_file *file = reading->files[item];
	RK_SCRATCH scratch = {0};
	for (const char *tail = file->path; tail && !file->relative; tail = next_tail(tail))
		if (*tail != '/' && !rk_str_starts(rk_str(tail), "../") &&
		    rk_is_file(rk_path_join(&scratch, reading->tree->directory, tail)))
			file->relative = tail;
}

static struct rk_str root_of(const struct rk_source_file *file)
{
	return rk_str_head(rk_str(file->path), (size_t)(file->relative - file->path));
}

static bool is_system_root(struct rk_str root)
{
	return rk_str_starts(root, "/usr/include/") || rk_str_starts(root, "/usr/lib/");
}

// Forgets the files that were found under a root that cannot be the tree's.
static void drop_namesakes(struct rk_source_file **files, uint32_t num_files)
{
	RK_SCRATCH scratch = {0};
	struct rk_map roots = {0};
	uint32_t *votes = rk_arena_array(&scratch, uint32_t, num_files), most = 0;
	struct rk_str usual = {0};
	for (uint32_t i = 0; i < num_files; i++) {
		if (!files[i]->relative || is_system_root(root_of(files[i])))
			continue;
		uint32_t root = rk_map_number(&scratch, &roots, rk_str_hash(root_of(files[i])));
		if (++votes[root] > most) {
			most = votes[root];
			usual = root_of(files[i]);
		}
	}
	struct rk_map taken = {0};
	for (uint32_t i = 0; i < num_files; i++)
		if (files[i]->relative && rk_str_equal(root_of(files[i]), usual))
			rk_map_number(&scratch, &taken, rk_str_hash(rk_str(files[i]->relative)));
	for (uint32_t i = 0; i < num_files; i++) {
		if (!files[i]->relative || rk_str_equal(root_of(files[i]), usual))
			continue;
		if (is_system_root(root_of(files[i])) ||
		    rk_map_get(&taken, rk_str_hash(rk_str(files[i]->relative))) != RK_NONE)
			files[i]->relative = NULL;
	}
}

static void read_text(void *context, struct rk_worker *worker, uint32_t item)
{
	struct reading *reading = context;
	struct rk_source_file *file = reading->files[item];
	if (!file->relative)
		return;
	RK_CLEANUP(rk_input_close) struct rk_input input;
	reading->errors[item] = rk_input_open(
		rk_path_join(&worker->arena, reading->tree->directory, file->relative), &input);
	struct rk_str bytes = {rk_arena_clone(&worker->arena, input.bytes.data, input.bytes.len),
			       input.bytes.len};
	file->text = rk_text_split(&worker->arena, bytes);
}

struct rk_error *rk_tree_read(const struct rk_tree *tree, struct rk_pool *pool,
			      struct rk_source_file *files, const bool *wanted, uint32_t num_files)
{
	if (!tree->directory)
		return NULL;
	RK_SCRATCH scratch = {0};
	RK_VEC(struct rk_source_file *) list = {0};
	for (uint32_t i = 0; i < num_files; i++)
		if (wanted[i])
			rk_push(&scratch, &list, &files[i]);
	struct reading reading = {tree, list.data,
				  rk_arena_array(&scratch, struct rk_error *, list.len)};
	rk_pool_run(pool, "finding sources", list.len, locate, &reading);
	drop_namesakes(list.data, list.len);
	rk_pool_run(pool, "reading sources", list.len, read_text, &reading);
	return rk_error_first(reading.errors, list.len);
}
