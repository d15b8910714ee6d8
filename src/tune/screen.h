// Drops the changes that would bring a new warning. Only the real compiler can tell: clang warns of
// a pragma that it could not follow, and gcc of what it sees in an unrolled loop.
#pragma once

#include "base/pool.h"
#include "tune/choose.h"

// A copy of the project, whose files may be written over.
struct rk_tree_copy {
	const char *original, *copy;
};

// A file that does not compile even unchanged gets a `problem`. Each that has changes learns
// whether it `shows_numbers`. Headers are tried in `spare`, which may be NULL if none changes.
RK_CHECKED struct rk_error *rk_screen(struct rk_pool *pool, rk_loop_files *files,
				      const rk_choices *choices, enum rk_family family,
				      const struct rk_tree_copy *spare);
