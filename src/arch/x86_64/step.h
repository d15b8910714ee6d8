// One instruction, as the analyses of this folder see it.
#pragma once

#include "arch/x86_64/registers.h"

// base + (index << shift) + displacement. With neither register, it is an address in the binary.
struct rk_address {
	int64_t displacement;
	uint8_t base, index; // an enum rk_gpr, or RK_NO_GPR
	uint8_t shift;
};

enum {
	RK_NO_GPR = RK_NUM_GPRS
};

struct rk_step {
	struct rk_effects effects;
	struct rk_address address; // of the memory operand
	uint64_t mentions;	   // an address or constant that it forms, else 0
	struct rk_str bytes;
	bool loads, stores;
	bool on_stack;
	bool prefetchable; // `address` says all there is to say, and holds a register
	bool atomic;
	bool may_lock; // an atomic operation that locks are made of
	bool pauses;   // as a loop does that waits for a lock
	// It changes only general registers and flags, and its bytes work at any address.
	bool replayable;
	bool scrambles; // as hash functions do
	bool strides;	// it adds a small constant to a register
	bool sets_frame_pointer;
	bool unswitchable; // it sets the direction flag, starts a transaction or uses tiles
};

// `has_frame_pointer` says whether addresses from rbp lie on the stack.
struct rk_step rk_step_decode(struct rk_str code, uint64_t address, bool has_frame_pointer);

static inline rk_regs rk_address_regs(const struct rk_address *address)
{
	return (RK_REG(address->base) | RK_REG(address->index)) & RK_REGS_GENERAL;
}

// Whether the two differ at most in their displacement.
static inline bool rk_address_alike(const struct rk_address *a, const struct rk_address *b)
{
	return a->base == b->base && a->index == b->index && a->shift == b->shift;
}

static inline bool rk_step_loads_data(const struct rk_step *step)
{
	return step->loads && !step->on_stack;
}

// State that only some code uses, and that is dear to save.
#define RK_REGS_SPECIAL (RK_REGS_VECTORS | RK_REGS_MASKS | RK_REG_X87)
// Of that state, what a call can pass or return in a program whose instructions use `used`.
rk_regs rk_special_in_calls(rk_regs used);
