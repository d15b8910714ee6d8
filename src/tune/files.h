// Small text chores that several steps share.
#pragma once

#include "base/folder.h"

typedef RK_VEC(char) rk_bytes;

void rk_bytes_add(struct rk_arena *arena, rk_bytes *bytes, struct rk_str text);
// A NUL follows the result.
struct rk_str rk_str_replace(struct rk_arena *arena, struct rk_str text, const char *old,
			     const char *new);
