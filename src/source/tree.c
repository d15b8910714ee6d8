// A file is the longest tail of its path that exists in the tree. What comes before that tail is
// where the tree stood at compile time, and most files agree on it. The agreement guards against a
// namesake: /usr/include/string.h is not the tree's string.h.
#include "source/tree.h"

#include "base/file.h"
#include "source/git.h"

#include <fts.h>

struct finding {
	struct rk_source_file *file;
	const char *location; // on disk; NULL if the bytes came from git
	bool mapped;
};

struct reading {
	const struct rk_tree *tree;
	struct rk_git git;
	struct finding *findings;
	struct rk_error **errors;
};

struct rk_error *rk_tree_open(const char *directory, const char *revision, rk_path_maps maps,
			      struct rk_tree *out)
{
	*out = (struct rk_tree){directory, revision, maps};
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

// Leaves the file as it is if `relative` is not in the tree.
static struct rk_error *try_path(struct rk_arena *arena, struct reading *reading,
				 struct finding *finding, const char *relative)
{
	if (reading->tree->revision)
		RK_TRY(rk_git_read(arena, &reading->git, relative, &finding->file->bytes));
	else
		finding->location = rk_path_join(arena, reading->tree->directory, relative);
	if (finding->location ? rk_is_file(finding->location) : finding->file->bytes.data != NULL)
		finding->file->relative = relative;
	return NULL;
}

static bool is_outside(const char *path)
{
	return *path == '/' || rk_str_starts(rk_str(path), "../") || strcmp(path, "..") == 0;
}

// The map with the longest `from` that holds the path, or NULL. "." holds every relative path.
static const struct rk_path_map *find_map(const rk_path_maps *maps, const char *path,
					  const char **rest)
{
	RK_SCRATCH scratch = {0};
	const struct rk_path_map *best = NULL;
	rk_each (map, maps) {
		const char *from = rk_path_join(&scratch, "", map->from);
		size_t len = strlen(from);
		if (strncmp(path, from, len) != 0 ||
		    (len ? path[len] != '/' && strcmp(from, "/") != 0 : *path == '/'))
			continue;
		const char *after = path + len + (path[len] == '/');
		if (!best || after > *rest) {
			best = map;
			*rest = after;
		}
	}
	return best;
}

static struct rk_error *locate(struct rk_arena *arena, struct reading *reading,
			       struct finding *finding)
{
	const struct rk_tree *tree = reading->tree;
	struct rk_source_file *file = finding->file;
	const char *rest = NULL;
	const struct rk_path_map *map = find_map(&tree->maps, file->path, &rest);
	finding->mapped = map != NULL;
	if (!map) {
		for (const char *tail = file->path; tail && !file->relative; tail = next_tail(tail))
			if (*tail && !is_outside(tail))
				RK_TRY(try_path(arena, reading, finding, tail));
		return NULL;
	}
	const char *path = rk_path_join(arena, map->to, rest);
	if (tree->revision ? !is_outside(path)
			   : rk_is_directory(rk_path_join(arena, tree->directory, map->to)))
		return try_path(arena, reading, finding, path);
	finding->location = path;
	file->relative = rk_is_file(path) ? path : NULL;
	return NULL;
}

static void locate_on_disk(void *context, struct rk_worker *worker, uint32_t item)
{
	struct reading *reading = context;
	reading->errors[item] = locate(&worker->arena, reading, &reading->findings[item]);
}

static struct rk_str root_of(const struct rk_source_file *file)
{
	return rk_str_head(rk_str(file->path), (size_t)(file->relative - file->path));
}

// Whether the path lies where a system or a compiler keeps its own sources.
static bool is_system(struct rk_str path)
{
	static const char *const parts[] = {
		"/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/include/",
		"/lib/rustlib/", "/<",	      NULL};
	return rk_str_holds_any(path, parts) ||
	       rk_str_among(path, "/usr/include/* /usr/aarch64-linux-gnu/* /usr/x86_64-linux-gnu/* "
				  "/usr/lib/* /usr/local/include/* /rustc/* "
				  "/rust/deps/* /usr/src/rustc-* <*");
}

// Forgets the files that were found under a root that cannot be the tree's.
static void drop_namesakes(struct rk_source_file **files, uint32_t num_files)
{
	RK_SCRATCH scratch = {0};
	struct rk_map roots = {0};
	uint32_t *votes = rk_arena_array(&scratch, uint32_t, num_files), most = 0;
	struct rk_str usual = {0};
	for (uint32_t i = 0; i < num_files; i++) {
		if (!files[i]->relative || is_system(rk_str(files[i]->path)))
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
		if (is_system(rk_str(files[i]->path)) ||
		    rk_map_get(&taken, rk_str_hash(rk_str(files[i]->relative))) != RK_NONE)
			files[i]->relative = NULL;
	}
}

static void read_bytes(void *context, struct rk_worker *worker, uint32_t item)
{
	struct reading *reading = context;
	const struct finding *finding = &reading->findings[item];
	struct rk_source_file *file = finding->file;
	if (!file->relative) {
		file->missing = finding->mapped || !is_system(rk_str(file->path));
		return;
	}
	if (finding->location) {
		RK_CLEANUP(rk_input_close) struct rk_input input;
		reading->errors[item] = rk_input_open(finding->location, &input);
		file->bytes = (struct rk_str){
			rk_arena_clone(&worker->arena, input.bytes.data, input.bytes.len),
			input.bytes.len};
	}
}

static void list_directory(struct rk_arena *arena, const char *directory, struct rk_strings *paths)
{
	// With this ending, the root is the same prefix of every path however it was typed.
	char *root = rk_format(arena, "%s/.", directory);
	FTS *walk = rk_must(fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL));
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_level && entry->fts_name[0] == '.')
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F)
			rk_strings_add(arena, paths, rk_str(entry->fts_path + strlen(root) + 1));
	}
	fts_close(walk);
}

// The path without its leading "../", if it is relative and was not found; otherwise NULL.
static const char *loose_tail(const struct finding *finding)
{
	const char *tail = finding->file->path;
	if (finding->file->relative || finding->mapped || *tail == '/' || is_system(rk_str(tail)))
		return NULL;
	while (rk_str_starts(rk_str(tail), "../"))
		tail += 3;
	return tail;
}

// A build that maps each folder to "." leaves paths that start below the root. Such a file is the
// only one in the tree whose path ends in its own.
static struct rk_error *search_below(struct rk_arena *arena, struct reading *reading,
				     uint32_t count)
{
	RK_SCRATCH scratch = {0};
	struct rk_strings tails = {0}, paths = {0};
	for (uint32_t i = 0; i < count; i++)
		if (loose_tail(&reading->findings[i]))
			rk_strings_add(&scratch, &tails, rk_str(loose_tail(&reading->findings[i])));
	if (!tails.text.len)
		return NULL;
	if (reading->tree->revision)
		RK_TRY(rk_git_list(&scratch, &reading->git, &paths));
	else
		list_directory(&scratch, reading->tree->directory, &paths);
	uint32_t *hits = rk_arena_array(&scratch, uint32_t, tails.text.len);
	const char **first = rk_arena_array(&scratch, const char *, tails.text.len);
	rk_each (path, &paths.text) {
		for (const char *tail = *path; tail; tail = next_tail(tail)) {
			uint32_t t = rk_strings_find(&tails, rk_str(tail));
			if (t != RK_NONE && !hits[t]++)
				first[t] = *path;
		}
	}
	for (struct finding *finding = reading->findings; count--; finding++) {
		const char *tail = loose_tail(finding);
		uint32_t t = tail ? rk_strings_find(&tails, rk_str(tail)) : RK_NONE;
		if (t != RK_NONE && hits[t] == 1)
			RK_TRY(try_path(arena, reading, finding,
					rk_str_dup(arena, rk_str(first[t]))));
	}
	return NULL;
}

static struct rk_error *locate_all(struct rk_pool *pool, struct reading *reading, uint32_t count)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	const struct rk_tree *tree = reading->tree;
	if (tree->revision) {
		RK_TRY(rk_git_open(arena, tree->directory, tree->revision, &reading->git));
		for (uint32_t i = 0; i < count; i++)
			RK_TRY(locate(arena, reading, &reading->findings[i]));
	} else {
		rk_pool_run(pool, "finding sources", count, locate_on_disk, reading);
	}
	RK_SCRATCH scratch = {0};
	RK_VEC(struct rk_source_file *) guessed = {0};
	for (uint32_t i = 0; i < count; i++)
		if (!reading->findings[i].mapped)
			rk_push(&scratch, &guessed, reading->findings[i].file);
	drop_namesakes(guessed.data, guessed.len);
	return search_below(arena, reading, count);
}

struct rk_error *rk_tree_read(const struct rk_tree *tree, struct rk_pool *pool,
			      struct rk_source_file *files, const bool *wanted, uint32_t num_files)
{
	if (!tree->directory)
		return NULL;
	RK_SCRATCH scratch = {0};
	RK_VEC(struct finding) list = {0};
	for (uint32_t i = 0; i < num_files; i++)
		if (wanted[i])
			rk_push(&scratch, &list, (struct finding){.file = &files[i]});
	struct reading reading = {.tree = tree,
				  .findings = list.data,
				  .errors = rk_arena_array(&scratch, struct rk_error *, list.len)};
	struct rk_error *err = locate_all(pool, &reading, list.len);
	rk_git_close(&reading.git);
	RK_TRY(err);
	rk_pool_run(pool, "reading sources", list.len, read_bytes, &reading);
	RK_VEC(struct rk_text_job) jobs = {0};
	rk_each (finding, &list)
		if (finding->file->relative)
			rk_push(&scratch, &jobs,
				(struct rk_text_job){finding->file->bytes, &finding->file->text});
	rk_text_split_all(pool, jobs.data, jobs.len);
	return rk_error_first(reading.errors, list.len);
}
