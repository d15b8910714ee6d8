// One build of a program or library that was sampled. Its file may be replaced at any time.
#pragma once

#include "binary/identity.h"

#include <sys/types.h>

struct rk_module {
	const char *path;
	const char *link; // that leads to a program which the path has lost, while it runs; or NULL
	uint64_t build;	  // see rk_build_mark
	uint64_t samples;
	int file; // a descriptor that keeps the build within reach, or 0
	bool is_program;
	bool was_read, is_unreadable; // whether its symbols could be had
	// What a raw recording says of it.
	const char *name;
	struct rk_identity identity;
	RK_VEC(Elf64_Phdr) segments; // that are loaded; none if they are not known
};

// Turns the path by which the process knows the file into ours, and sets the link. The process may
// be in a container, or run a program whose file has been replaced.
void rk_module_locate(struct rk_arena *arena, struct rk_module *module, pid_t pid);
// The build that is at the path now, or 0.
uint64_t rk_module_build_at(const char *path);
// The build whose start the process has mapped at `address`, or 0.
uint64_t rk_module_build_in(pid_t process, uint64_t address);
// Sets the name, and the rest as far as the file can tell.
void rk_module_identify(struct rk_arena *arena, struct rk_module *module);
// For a file that is gone: reads its start from a process that has it mapped at `address`.
void rk_module_identify_in(struct rk_arena *arena, struct rk_module *module, pid_t process,
			   uint64_t address);
// The address, as it was linked, of an offset into the file. Without segments that is the offset.
uint64_t rk_module_address(const struct rk_module *module, uint64_t offset);
// Opens the module's file if it is not open. Returns whether that holds the build now.
bool rk_module_hold(struct rk_module *module);
bool rk_module_was_replaced(const struct rk_module *module);
// Where to read a module that is held: its path, unless that has lost it.
const char *rk_module_source(struct rk_arena *arena, const struct rk_module *module);
void rk_module_close(struct rk_module *module);
