// The files that are installed for `record` to use.
#pragma once

#include "base/error.h"
#include "base/str.h"

// Gives the folder that holds the file: beside the program, or under lib/rekindle.
RK_CHECKED struct rk_error *rk_record_part_folder(struct rk_arena *arena, const char *name,
						  const char **out);
