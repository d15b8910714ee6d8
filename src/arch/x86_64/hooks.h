// The hooks of struct rk_arch that have a file of their own.
#pragma once

#include "arch/arch.h"

bool rk_x86_find_table(const struct rk_listing *listing, uint32_t index,
		       struct rk_table_shape *out);

// The upper 14 bits of an operation. The lower two give the form of its operands, 0 for registers.
uint16_t rk_x86_mnemonic_key(struct rk_str name);
void rk_x86_set_up_classes(void);
enum rk_op_class rk_x86_classify(uint16_t op);

struct rk_lifted rk_x86_lift(struct rk_str code, uint64_t address);

extern const struct rk_entry_rules rk_x86_entry_rules;
