// What the rewriter must know of x86-64 instructions to move them.
#pragma once

#include "arch/x86_64/emit.h"

#include <elf.h>

enum {
	RK_PATCH_SIZE = 5,
	RK_TRAP_BYTE = 0xcc,
	RK_CODE_ALIGNMENT = 16,
	RK_MAX_PADDING = 10,
	RK_FRAME_AT_ENTRY = 8, // bytes between the stack pointer and the frame's base
};

static inline uint32_t rk_jump_size(uint32_t condition, bool is_long)
{
	return !is_long ? 2 : condition == RK_X86_ALWAYS ? 5 : 6;
}

void rk_jump_encode(uint8_t *out, uint32_t condition, bool is_long, int64_t distance);
void rk_padding_encode(uint8_t *out, uint32_t size);

// Whether the loader hands the program a symbol's address, by a relocation of this type.
static inline bool rk_relocation_takes_address(uint32_t type)
{
	return type == R_X86_64_64 || type == R_X86_64_GLOB_DAT;
}

// Bytes at a function's start that must stay, because indirect branches have to land on them.
uint32_t rk_landing_size(struct rk_str code);
bool rk_is_padding(struct rk_str code);
// False for a relative branch of a kind that cannot be given another target.
bool rk_branch_can_move(struct rk_str code);
// The condition of a branch, or RK_NONE if it is one that has no opposite.
uint32_t rk_branch_condition(struct rk_str code);
// For those: a branch that is taken runs on, and one that is not goes to `otherwise`.
void rk_copy_odd_branch(struct rk_code *code, struct rk_str insn, struct rk_target otherwise);
// Copies the instruction that was at `address`, so that it still refers to the same place.
void rk_copy_instruction(struct rk_code *code, struct rk_str bytes, uint64_t address);

// Where the indirect call or jump at `address` takes its target from. For a direct one this is
// its own bytes, which are the address of nothing.
struct rk_x86_operand rk_x86_target_of(struct rk_str code, uint64_t address);
rk_regs rk_x86_registers_of(struct rk_x86_operand operand);
// Loads what the program would, though the stack pointer may have moved.
void rk_x86_load(struct rk_code *code, uint32_t reg, struct rk_x86_operand operand);
