// The files that are installed for `record` to use.
#pragma once

#include "base/error.h"
#include "base/str.h"

#include <sys/types.h>

// One that is a program, and runs.
struct rk_record_part {
	pid_t pid;
	int socket; // to its standard input
};

// Gives the folder that holds the file: beside the program, or under lib/rekindle.
RK_CHECKED struct rk_error *rk_record_part_folder(struct rk_arena *arena, const char *name,
						  const char **out);
// `argv` starts with the name and ends in NULL. The part has all signals blocked, and a session of
// its own if it `is_apart`.
RK_CHECKED struct rk_error *rk_record_part_start(const char *const *argv, bool is_apart,
						 struct rk_record_part *out);
