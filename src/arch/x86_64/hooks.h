// The hooks of struct rk_arch that have a file of their own.
#pragma once

#include "arch/arch.h"

bool rk_x86_find_table(const struct rk_listing *listing, uint32_t index,
		       struct rk_table_shape *out);

extern const struct rk_entry_rules rk_x86_entry_rules;
