// One build of a program or library that was sampled. Its file may be replaced at any time.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct rk_module {
	const char *path;
	uint64_t build; // see rk_build_mark
	uint64_t samples;
	int file; // a descriptor that keeps the build within reach, or 0
	bool is_program;
	bool was_read, is_unreadable; // whether its symbols could be had
};

// Our path to a file that a process knows by `path`. The process may be in a container, or run a
// program whose file has been replaced.
const char *rk_module_reachable(struct rk_arena *arena, pid_t pid, const char *path,
				bool is_program);
// The build that is at the path now, or 0.
uint64_t rk_module_build_at(const char *path);
// Opens the module's file if it is not open. Returns whether that holds the build now.
bool rk_module_hold(struct rk_module *module);
bool rk_module_was_replaced(const struct rk_module *module);
void rk_module_close(struct rk_module *module);
