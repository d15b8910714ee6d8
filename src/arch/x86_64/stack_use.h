// Finds the instructions that read a return address, by following pointers into the stack.
#pragma once

#include "arch/x86_64/registers.h"

// What a register is known to hold.
struct rk_stack_pointer {
	// 0: nothing is known. 1: the stack pointer at the function's entry, plus `offset`. 2: the
	// same for its caller, as found through frame pointers; and so on.
	uint32_t depth;
	int32_t offset;
};

struct rk_stack_state {
	struct rk_stack_pointer regs[RK_NUM_GPRS];
};

// What a function's instructions do, taken together.
struct rk_stack_use {
	uint32_t return_addresses; // it reads so many: its own, its caller's and so on
	bool loads_stack_pointer;  // from memory
	bool uses_gs;
};

struct rk_stack_state rk_stack_at_entry(void);
// Forgets all but the stack and frame pointers, which are the same on every way to a block.
void rk_stack_end_block(struct rk_stack_state *state);
// Follows the instruction that `code` starts with, and returns its length.
uint32_t rk_stack_step(struct rk_str code, struct rk_stack_state *state, struct rk_stack_use *use);
