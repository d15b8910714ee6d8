// Runs a function's instructions on values that are only partly known. It follows registers, the
// function's own stack frame and read-only data. Other memory is unknown, but gives the same value
// twice if nothing was stored or called in between.
#pragma once

#include "binary/binary.h"
#include "binary/shape.h"
#include "fold/conditions.h"

// A function whose body is loaded, made ready to run.
struct rk_lifted_body {
	const struct rk_binary *binary;
	const struct rk_body *body;
	struct rk_shape shape;
	struct rk_lifted *lifted; // [insn]
};

// The binary's architecture must have the hooks `lift` and `entry_rules`.
struct rk_lifted_body rk_lift_body(struct rk_arena *arena, const struct rk_binary *binary,
				   uint32_t function);

enum {
	RK_FRAME_SLOTS = 32
};

struct rk_abstract {
	struct rk_known registers[RK_LIFTED_REGISTERS];
	struct rk_compared flags;
	uint64_t memory; // a symbol for all that is in it
	uint64_t round;	 // goes into new symbols, to tell apart the runs of one instruction
	// Pointers may lead to the frame from here up, and to the stack arguments from there up.
	int64_t exposed[2];
	uint32_t num_slots;
	struct rk_frame_slot {
		int32_t at; // as in rk_home
		uint32_t size;
		struct rk_known value;
	} slots[RK_FRAME_SLOTS];
};

// What one instruction met and made. What it does not have is all zeros.
struct rk_stepped {
	struct rk_known a, b, result;
	enum rk_truth truth; // of its condition
	bool reads_frame;
};

// At the function's entry, with nothing known.
void rk_abstract_start(struct rk_abstract *machine, const struct rk_lifted_body *routine);
// Gives a parameter its value there.
void rk_abstract_pass(struct rk_abstract *machine, struct rk_home home, struct rk_known value);
// What the call or jump `insn`, which is about to run, passes at a place that its callee names.
struct rk_known rk_abstract_argument(struct rk_abstract *machine,
				     const struct rk_lifted_body *routine, uint32_t insn,
				     struct rk_home home, uint32_t size);
struct rk_stepped rk_abstract_step(struct rk_abstract *machine,
				   const struct rk_lifted_body *routine, uint32_t insn);

// Keeps what both know, where two ways meet at a block.
void rk_abstract_meet(struct rk_abstract *machine, const struct rk_abstract *other, uint32_t block);
// Forgets what `earlier` had forgotten at the block, so that the rounds of a loop come to an end.
// Returns whether the two then differ.
bool rk_abstract_settle(struct rk_abstract *machine, const struct rk_abstract *earlier,
			uint32_t block);
