// Sections that were compressed with zlib or zstd.
#pragma once

#include "base/pool.h"
#include "binary/elf.h"

// The section's content. If it had to be expanded, it lives in `arena`.
RK_CHECKED struct rk_error *
rk_section_content(struct rk_arena *arena, const struct rk_section *section, struct rk_str *out);

// If any debug section of `elf` is compressed, makes `out` an ELF file in `arena` that holds the
// debug sections that we read, expanded. Otherwise `out` is all zeros.
RK_CHECKED struct rk_error *rk_expand_debug_sections(struct rk_arena *arena, struct rk_pool *pool,
						     const struct rk_elf *elf, struct rk_elf *out);
