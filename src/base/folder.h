// Folders, and the small files in them.
#pragma once

#include "base/argv.h"
#include "base/file.h"

// A NUL follows the bytes.
RK_CHECKED struct rk_error *rk_file_load(struct rk_arena *arena, const char *path,
					 struct rk_str *out);
RK_CHECKED struct rk_error *rk_file_save(const char *path, struct rk_str bytes);
// What follows `folder` and a slash in `path`, or NULL if it lies elsewhere.
const char *rk_path_inside(const char *folder, const char *path);
// The names in a folder without "." and "..", sorted.
RK_CHECKED struct rk_error *rk_folder_list(struct rk_arena *arena, const char *path, rk_argv *out);
// Adds the paths of all files below a folder whose names end so, sorted within each folder.
// An empty suffix finds all that is no folder, dangling links included.
RK_CHECKED struct rk_error *rk_folder_find(struct rk_arena *arena, const char *path,
					   const char *suffix, rk_argv *out);
// Makes the folder and those above it, unless they exist.
RK_CHECKED struct rk_error *rk_folder_make(const char *path);
