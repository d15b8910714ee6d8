// Copies a project so that it builds in its new place.
#pragma once

#include "tune/files.h"

#define RK_MAX_TREE_BYTES (UINT64_C(2) << 30)

// Keeps times and modes, and leaves out .git and `skip`. Build systems write the project's path
// into their files, so in links and in text other than C and C++ sources, `from` becomes `to`.
RK_CHECKED struct rk_error *rk_copy_tree(const char *from, const char *to, const char *skip);
// Replaces `from` where it is a whole path or starts one, also as make and ninja escape it.
struct rk_str rk_relocate(struct rk_arena *arena, struct rk_str text, const char *from,
			  const char *to);
