// Reads the files of one revision from a `git cat-file --batch` child.
#pragma once

#include "base/error.h"
#include "base/str.h"

#include <stdio.h>
#include <sys/types.h>

struct rk_git {
	const char *directory;
	const char *tree; // the object that paths start from
	pid_t child;
	FILE *replies; // requests go to the same socket
	int messages;  // the child's standard error, once there are `replies`
};

// `directory` may lie anywhere inside the repository; paths start from it. Close after a failure
// too.
RK_CHECKED struct rk_error *rk_git_open(struct rk_arena *arena, const char *directory,
					const char *revision, struct rk_git *out);
void rk_git_close(struct rk_git *git);

// `out->data` is NULL if the revision has no such file.
RK_CHECKED struct rk_error *rk_git_read(struct rk_arena *arena, struct rk_git *git,
					const char *path, struct rk_str *out);
// Adds the path of every file, but for hidden ones and those in submodules.
RK_CHECKED struct rk_error *rk_git_list(struct rk_arena *arena, struct rk_git *git,
					struct rk_strings *paths);
