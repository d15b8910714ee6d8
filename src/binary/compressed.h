// Debug sections that were compressed with zlib or zstd.
#pragma once

#include "base/pool.h"
#include "binary/elf.h"

// Makes libelf give out the expanded bytes, which live in `arena`. Compressed sections that we
// never read, such as the locations of variables, become empty.
RK_CHECKED struct rk_error *rk_expand_debug_sections(struct rk_arena *arena, struct rk_pool *pool,
						     const struct rk_elf *elf);
