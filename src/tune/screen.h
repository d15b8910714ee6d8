// Drops the changes that would bring a new warning. Only the real compiler can tell: clang warns of
// a pragma that it could not follow, and gcc of what it sees in an unrolled loop.
#pragma once

#include "base/pool.h"
#include "tune/choose.h"

// A file that does not compile even unchanged gets a `problem`. Each that has changes learns
// whether it `shows_numbers`.
RK_CHECKED struct rk_error *rk_screen(struct rk_pool *pool, rk_loop_files *files,
				      const rk_choices *choices, enum rk_family family);
