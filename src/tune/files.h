// Small file and text chores that several steps share.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef rk_names rk_argv;

// A NUL follows the result.
struct rk_str rk_str_replace(struct rk_arena *arena, struct rk_str text, const char *old,
			     const char *new);
// Splits as a shell does at spaces and quotes, and expands nothing.
void rk_argv_split(struct rk_arena *arena, rk_argv *argv, const char *text);

// A NUL follows the bytes.
RK_CHECKED struct rk_error *rk_file_load(struct rk_arena *arena, const char *path,
					 struct rk_str *out);
RK_CHECKED struct rk_error *rk_file_save(const char *path, struct rk_str bytes);
// What follows `folder` and a slash in `path`, or NULL if it lies elsewhere.
const char *rk_path_inside(const char *folder, const char *path);
// The names in a folder without "." and "..", sorted.
RK_CHECKED struct rk_error *rk_folder_list(struct rk_arena *arena, const char *path, rk_argv *out);
