// x86-64 instructions for inserted code, and the saving of what it changes.
#pragma once

#include "arch/x86_64/code.h"
#include "arch/x86_64/registers.h"

// As they are encoded. The lowest bit turns one into its opposite.
enum rk_x86_condition {
	RK_X86_BELOW = 2,
	RK_X86_NOT_BELOW = 3,
	RK_X86_EQUAL = 4,
	RK_X86_NOT_EQUAL = 5,
	RK_X86_SIGN = 8,
	RK_X86_ALWAYS = 16,
};

// Opcodes with a register and a second operand. Above the low byte are 0x0f, and the flags below.
enum rk_x86_opcode {
	RK_X86_WIDE = 1 << 16, // 64 bits, not 32
	RK_X86_ADD = 0x03,
	RK_X86_SUB = 0x2b,
	RK_X86_CMP = 0x3b,
	RK_X86_LOAD_SIGNED = 0x63 | RK_X86_WIDE, // 32 bits into 64
	RK_X86_STORE = 0x89,
	RK_X86_LOAD = 0x8b,
	RK_X86_LEA = 0x8d,
	RK_X86_LOAD_16 = 0x0fb7,
};

enum {
	RK_X86_RED_ZONE = 128,
	RK_X86_FS = 0x64,
	RK_X86_GS = 0x65,
};

// A register, or memory. Make one with the functions below.
struct rk_x86_operand {
	enum {
		RK_X86_REGISTER,
		RK_X86_MEMORY,
		RK_X86_RELATIVE,
	} kind;
	uint32_t base, index; // or RK_NONE
	uint8_t shift;	      // of the index
	uint8_t segment;      // a prefix, or 0
	bool short_address;   // the sum is cut to 32 bits before the segment's base is added
	int32_t displacement;
	struct rk_target target;
};

static inline struct rk_x86_operand rk_x86_reg(uint32_t reg)
{
	return (struct rk_x86_operand){.kind = RK_X86_REGISTER, .base = reg, .index = RK_NONE};
}

static inline struct rk_x86_operand rk_x86_indexed(uint32_t base, uint32_t index, uint8_t shift,
						   int32_t displacement)
{
	return (struct rk_x86_operand){RK_X86_MEMORY, base, index, shift,
				       .displacement = displacement};
}

static inline struct rk_x86_operand rk_x86_mem(uint32_t base, int32_t displacement)
{
	return rk_x86_indexed(base, RK_NONE, 0, displacement);
}

static inline struct rk_x86_operand rk_x86_in(uint8_t segment, struct rk_x86_operand memory)
{
	memory.segment = segment;
	return memory;
}

static inline struct rk_x86_operand rk_x86_at(struct rk_target target)
{
	return (struct rk_x86_operand){RK_X86_RELATIVE, RK_NONE, RK_NONE, .target = target};
}

// `reg` is a register, or the opcode's extension.
void rk_x86_op(struct rk_code *code, uint32_t opcode, uint32_t reg, struct rk_x86_operand operand);
// RK_X86_ADD, _SUB, _CMP or _STORE of a constant, with or without RK_X86_WIDE.
void rk_x86_op_constant(struct rk_code *code, uint32_t opcode, struct rk_x86_operand operand,
			int32_t constant);
void rk_x86_call(struct rk_code *code, struct rk_target target);
// These four tell the unwind table. The last changes no flags; positive `bytes` make room.
void rk_x86_push(struct rk_code *code, uint32_t reg);
void rk_x86_push_constant(struct rk_code *code, int32_t constant);
void rk_x86_pop(struct rk_code *code, uint32_t reg);
void rk_x86_reserve(struct rk_code *code, int32_t bytes);

// What inserted code wants to change.
struct rk_x86_needs {
	uint32_t count; // of general registers, up to 3
	rk_regs avoid;	// none of them may be one of these, and these keep their values
	bool flags;
};

struct rk_x86_room {
	uint32_t reg[3];
	uint32_t saved[3], num_saved;
	uint32_t stack_before, stack_inside;
	bool flags_saved;
};

// Takes dead registers if there are any, and saves the rest on the stack. All registers but the
// stack pointer still have their values afterwards. Close the room on each way out.
struct rk_x86_room rk_x86_open_room(struct rk_code *code, rk_regs live, struct rk_x86_needs needs);
void rk_x86_close_room(struct rk_code *code, const struct rk_x86_room *room);
