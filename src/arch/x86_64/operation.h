// What an instruction does with values and memory, in just enough detail to follow pointers.
#pragma once

#include "arch/x86_64/registers.h"

enum {
	RK_NUM_PLACES = RK_NUM_GPRS + 32, // the general registers, then the vector registers
	RK_NO_PLACE = RK_NUM_PLACES,
	RK_STACK_POINTER = RK_RSP,
	RK_FRAME_POINTER = RK_RBP,
	RK_RESULT = RK_RAX,
	RK_REPEAT_COUNT = RK_RCX,
	RK_MOST_OPERANDS = 6,
};

// Operand 0 gets the result, unless the kind says otherwise.
enum rk_operation_kind {
	RK_OP_BLEND, // each written operand gets something that is made of all those that are read
	RK_OP_SCRAMBLE, // likewise, but no pointer survives it
	RK_OP_NOTHING,
	RK_OP_COPY,
	RK_OP_ADDRESS, // of operand 1
	RK_OP_ADD,
	RK_OP_SUBTRACT,
	RK_OP_NEGATE,
	RK_OP_MULTIPLY, // the last operand but one by the last, which is a constant
	RK_OP_SELECT,	// operand 0 or 1
	RK_OP_ALIGN_STACK,
	RK_OP_PUSH,
	RK_OP_POP,
	RK_OP_LEAVE,
	RK_OP_UNKNOWN, // it enters the kernel, or uses state that belongs to the whole thread
};

enum rk_operand_kind {
	RK_IN_REGISTER,
	RK_IN_MEMORY,
	RK_CONSTANT,
	RK_THREAD_POINTER,
};

struct rk_operand {
	int64_t constant; // or the displacement
	uint16_t size;	  // in bytes
	uint8_t kind;	  // enum rk_operand_kind
	uint8_t place;	  // the register, or the base of the address
	uint8_t index, shift;
	bool reads : 1, writes : 1;
	bool in_image : 1;   // the displacement is an address in the binary
	bool per_thread : 1; // the address counts from the thread pointer
	bool repeated : 1;   // for as many elements as register RK_REPEAT_COUNT says
};

struct rk_operation {
	uint8_t kind; // enum rk_operation_kind
	uint8_t num_operands;
	struct rk_operand operands[RK_MOST_OPERANDS];
};

// Flags, masks and x87 registers are left out, and so is all that calls and returns do.
struct rk_operation rk_operation_decode(struct rk_str code, uint64_t address);

// The bits of a set of registers that stand for the place.
static inline rk_regs rk_place_regs(uint32_t place)
{
	return place < RK_NUM_GPRS ? RK_REG(place) : RK_REG_VECTOR(place - RK_NUM_GPRS);
}
