// One file's debug information, opened with libdw for each thread.
#pragma once

#include "base/pool.h"
#include "binary/elf.h"

#include <elfutils/libdw.h>

// All zeros is a file without debug information.
struct rk_dwarf_file {
	const struct rk_elf *elf;
	struct rk_elf expanded; // all zeros unless sections of `elf` are compressed
	uint32_t num_handles;
	Dwarf **handles; // [worker], because libdw fills caches as it reads
};

// Close the file after a failure too.
RK_CHECKED struct rk_error *rk_dwarf_file_open(struct rk_arena *arena, struct rk_pool *pool,
					       const struct rk_elf *elf, struct rk_dwarf_file *out);
void rk_dwarf_file_close(struct rk_dwarf_file *file);

// The content of a section such as ".debug_line"; empty if there is none.
struct rk_str rk_dwarf_file_section(const struct rk_dwarf_file *file, const char *name);
