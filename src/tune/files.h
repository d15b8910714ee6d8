// Small text chores that several steps share.
#pragma once

#include "base/bytes.h"
#include "base/folder.h"

// A NUL follows the result.
struct rk_str rk_str_replace(struct rk_arena *arena, struct rk_str text, const char *old,
			     const char *new);
