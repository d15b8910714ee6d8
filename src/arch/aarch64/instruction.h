// One AArch64 instruction, with what is needed to follow values through registers.
#pragma once

#include "arch/arch.h"

enum {
	RK_A64_SIZE = 4, // bytes in every instruction
	RK_A64_FP = 29,
	RK_A64_SP = 31, // or the register that reads as zero, depending on the instruction
};

// An operation holds its enum rk_op_class, a flag, and above them a hash of its opcode.
enum {
	RK_A64_CLASS_MASK = 31,
	RK_A64_USES_MEMORY = 32,
	RK_A64_OPCODE_SHIFT = 6,
};

// The instructions whose effect is followed. In the comments, d, n and m are the fields below.
enum rk_a64_form {
	RK_A64_OTHER,
	RK_A64_ADDRESS,	     // d = value
	RK_A64_ADD_CONSTANT, // d = n + value
	RK_A64_ADD_REGISTER, // d = n + (m << shift), where m may be extended first
	RK_A64_COPY,	     // d = n
	RK_A64_LOAD,	     // d = [n + value], and m = the word after it if this loads a pair
	RK_A64_STORE,	     // [n + value] = d, likewise
	RK_A64_LOAD_INDEXED, // d = [n + m], where m may be scaled
};

struct rk_a64_instruction {
	struct rk_decoded decoded;
	uint32_t word;
	uint32_t writes; // a bit for each general register that it may change
	uint64_t value;
	enum rk_a64_form form;
	uint8_t d, n, m, shift;
	bool is_signed; // it extends what it loads, or m, by its sign
};

// Returns false if `code` does not start with an instruction.
bool rk_a64_decode(struct rk_str code, uint64_t address, struct rk_a64_instruction *out);
