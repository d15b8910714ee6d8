// Which registers and flags hold a value that the program may still read. Inserted code may change
// the others freely. Whatever is in doubt counts as live.
#pragma once

#include "arch/x86_64/registers.h"
#include "binary/binary.h"

struct rk_liveness {
	const struct rk_body *body;
	rk_regs *before; // [insn]
};

// What a caller has found out about the rest of the program. All zeros is always safe.
struct rk_liveness_facts {
	rk_regs dead_after_return; // in every caller
	rk_regs unused;		   // by the whole program, even to pass a value on
};

// The function's body must be loaded. Threads may call this at the same time.
struct rk_liveness rk_liveness_compute(struct rk_arena *arena, const struct rk_binary *binary,
				       uint32_t function, struct rk_liveness_facts facts);

static inline rk_regs rk_live_before(const struct rk_liveness *liveness, uint32_t insn)
{
	return liveness->before[insn];
}

// For code that runs once the edge is taken.
static inline rk_regs rk_live_on_edge(const struct rk_liveness *liveness, uint32_t edge)
{
	const struct rk_body *body = liveness->body;
	return liveness->before[body->blocks[body->edges[edge].to].first_insn];
}
