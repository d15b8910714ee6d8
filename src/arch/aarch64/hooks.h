// The hooks of struct rk_arch that have a file of their own.
#pragma once

#include "arch/arch.h"

bool rk_a64_find_table(const struct rk_listing *listing, uint32_t index,
		       struct rk_table_shape *out);
struct rk_stub_shape rk_a64_stub_around(struct rk_str section, uint64_t address,
					uint64_t entry_size, size_t jump);
uint64_t rk_a64_veneer_target(const char *name, struct rk_str code, uint64_t address);
