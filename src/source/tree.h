// Finds the files that debug information names in a source tree, wherever that tree was when it
// was compiled.
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "source/text.h"

// What was compiled under `from` is in `to`: a folder of the tree if it has one of that name, else
// a path of its own.
struct rk_path_map {
	const char *from, *to;
};

typedef RK_VEC(struct rk_path_map) rk_path_maps;

struct rk_tree {
	const char *directory; // NULL: no sources were given
	const char *revision;  // of the git repository at `directory`; NULL: the files as they are
	rk_path_maps maps;
};

struct rk_source_file {
	const char *path;     // as the debug information has it
	const char *relative; // within the tree, or NULL if it is not there
	struct rk_text text;
	struct rk_str bytes; // the whole file; a pack does not keep it
	bool missing; // it was wanted and not found, and is not a system's or compiler's file
	bool differs; // from the file that was compiled; see model/source_check.h
};

RK_CHECKED struct rk_error *rk_tree_open(const char *directory, const char *revision,
					 rk_path_maps maps, struct rk_tree *out);

// Sets `missing`, or `relative`, `bytes` and `text`, of each wanted file. They live in the pool.
RK_CHECKED struct rk_error *rk_tree_read(const struct rk_tree *tree, struct rk_pool *pool,
					 struct rk_source_file *files, const bool *wanted,
					 uint32_t num_files);
