// Finds the files that debug information names in a source tree, wherever that tree was when it
// was compiled.
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "source/text.h"

struct rk_tree {
	const char *directory; // NULL: no sources were given
};

struct rk_source_file {
	const char *path;     // as the debug information has it
	const char *relative; // within the tree, or NULL if it is not there
	struct rk_text text;
	bool missing; // it was wanted and not found, and is not a system's or compiler's file
	bool differs; // from the file that was compiled, by the compiler's checksum
};

RK_CHECKED struct rk_error *rk_tree_open(const char *directory, struct rk_tree *out);

// Sets `relative` and `text` of each wanted file that is in the tree. They live in the pool.
RK_CHECKED struct rk_error *rk_tree_read(const struct rk_tree *tree, struct rk_pool *pool,
					 struct rk_source_file *files, const bool *wanted,
					 uint32_t num_files);
