// What a client of the rewriter hands it: code for the points of a function, and segments.
#pragma once

#include "arch/x86_64/code.h"
#include "rewrite/liveness.h"

enum rk_access {
	RK_READ_ONLY,
	RK_WRITABLE,
	RK_EXECUTABLE,
};

enum rk_point_kind {
	// An entry through the old address: by a pointer, or from code that did not move. It is
	// only in copy 0, and runs on into RK_AT_ENTRY.
	RK_AT_OLD_ENTRY,
	RK_AT_ENTRY,   // every call and tail call, but no loop back to the first block
	RK_AT_PAD,     // an exception arrives at block `index`
	RK_BEFORE,     // instruction `index`
	RK_AFTER_CALL, // the call at instruction `index` has returned
	RK_ON_EDGE,    // edge `index` is taken
	// Control leaves the body at instruction `index`: by a return, by a jump or a taken branch
	// to another function, by an indirect jump to none of its edges, or by running off the end.
	// The registers are still those that the instruction will read.
	RK_ON_LEAVING,
};

struct rk_point {
	enum rk_point_kind kind;
	uint32_t function, copy, index;
	uint32_t insn; // the instruction whose frame is in force here
	rk_regs live;  // inserted code must keep these, and the red zone
	const struct rk_body *body;
	void *state; // what `begin` returned
};

// Both are called from several threads, each with a function of its own. Blocks that nothing
// reaches, such as padding, have no points.
struct rk_inserter {
	// 1, or 2 for a second copy of each function. Calls from either copy go to copy 0.
	uint32_t copies;
	// May be NULL. `scratch` lasts as long as the work on the function.
	void *(*begin)(void *context, struct rk_arena *scratch, uint32_t function);
	// Writes the code for one point, or nothing. The code runs off its end or jumps to a label.
	// A point may come twice, if there are two ways to it.
	void (*insert)(void *context, struct rk_code *code, const struct rk_point *point);
	void *context;
	// [function] whether direct calls of it from a copy 1 go to its copy 1 instead. May be
	// NULL.
	const bool *follows_caller;
};
