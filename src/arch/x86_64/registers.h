// Sets of x86-64 registers, what an instruction does to them, and the System V calling convention.
#pragma once

#include "base/str.h"

// A bit for each general register, arithmetic flag and mask register, one for the x87 and MMX
// state, and three for each vector register: its bits 0-127, 128-255 and 256-511.
typedef unsigned __int128 rk_regs __attribute__((aligned(8))); // as arenas align

// In the order of their encoding.
enum rk_gpr {
	RK_RAX,
	RK_RCX,
	RK_RDX,
	RK_RBX,
	RK_RSP,
	RK_RBP,
	RK_RSI,
	RK_RDI,
	RK_R8,
	RK_R9,
	RK_R10,
	RK_R11,
	RK_R12,
	RK_R13,
	RK_R14,
	RK_R15,
	RK_NUM_GPRS,
};

enum {
	RK_WORD = 8,	      // bytes
	RK_NUM_ARGUMENTS = 6, // in general registers
	// DWARF's numbers, and how many of them an unwind table may use.
	RK_DWARF_FRAME_POINTER = 6,
	RK_DWARF_STACK_POINTER = 7,
	RK_DWARF_RETURN_ADDRESS = 16,
	RK_DWARF_XMM0 = 17,
	RK_DWARF_COLUMNS = 33,
};

// The general registers that pass arguments, in order.
extern const uint8_t rk_argument_places[RK_NUM_ARGUMENTS];
// The enum rk_gpr that DWARF gives this number, or RK_NONE.
uint32_t rk_dwarf_register(uint64_t column);

#define RK_REG(gpr) ((rk_regs)1 << (gpr))
#define RK_REG_CF RK_REG(16)
#define RK_REG_PF RK_REG(17)
#define RK_REG_AF RK_REG(18)
#define RK_REG_ZF RK_REG(19)
#define RK_REG_SF RK_REG(20)
#define RK_REG_OF RK_REG(21)
#define RK_REG_X87 RK_REG(22)
#define RK_REG_MASK(k) RK_REG(24 + (k))
#define RK_REG_XMM(v) RK_REG(32 + (v))
#define RK_REG_YMM_HIGH(v) RK_REG(64 + (v))
#define RK_REG_ZMM_HIGH(v) RK_REG(96 + (v))
#define RK_REG_VECTOR(v) (RK_REG_XMM(v) | RK_REG_YMM_HIGH(v) | RK_REG_ZMM_HIGH(v))

#define RK_REGS_ALL (~RK_REG(23))
#define RK_REGS_GENERAL ((rk_regs)0xffff)
#define RK_REGS_FLAGS ((rk_regs)0x3f << 16)
#define RK_REGS_MASKS ((rk_regs)0xff << 24)
// All parts of the vector registers whose numbers are the bits of `set`.
#define RK_REGS_VECTORS_OF(set) (RK_REG_VECTOR(0) * (uint32_t)(set))
#define RK_REGS_VECTORS RK_REGS_VECTORS_OF(UINT32_MAX)

#define RK_REGS_PRESERVED \
	(RK_REG(RK_RBX) | RK_REG(RK_RSP) | RK_REG(RK_RBP) | RK_REG(RK_R12) | RK_REG(RK_R13) | \
	 RK_REG(RK_R14) | RK_REG(RK_R15))
// With the count of vector arguments in rax, and the static chain in r10.
#define RK_REGS_ARGUMENTS \
	(RK_REG(RK_RDI) | RK_REG(RK_RSI) | RK_REG(RK_RDX) | RK_REG(RK_RCX) | RK_REG(RK_R8) | \
	 RK_REG(RK_R9) | RK_REG(RK_RAX) | RK_REG(RK_R10) | RK_REGS_VECTORS_OF(0xff))
#define RK_REGS_RESULTS \
	(RK_REG(RK_RAX) | RK_REG(RK_RDX) | RK_REG_VECTOR(0) | RK_REG_XMM(1) | RK_REG_X87)
// No value lasts across a call in these, whatever the callee does.
#define RK_REGS_LOST_IN_CALLS (RK_REGS_FLAGS | RK_REG_X87)

// The stack pointer as it was before the call of the function is `reg` plus `offset`.
struct rk_frame_base {
	uint32_t reg; // an enum rk_gpr, or RK_NONE if the unwind table does not say it that simply
	int32_t offset;
};

// What an instruction itself does; a call's callee is not in it.
struct rk_effects {
	rk_regs reads;
	rk_regs writes; // perhaps, or in part
	rk_regs kills;	// wholly and always
	bool pops;
	bool reloads;	// it only copies from the stack to a register
	bool keeps_all; // a call that may be to a thread-local descriptor, which saves everything
};

// Bytes that are no instruction read everything.
struct rk_effects rk_effects_of(struct rk_str code);
// The set with all parts of each vector register whose lowest part is in it.
rk_regs rk_regs_widen(rk_regs set);
