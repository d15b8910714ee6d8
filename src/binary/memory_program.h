// A program that is put together in memory, from graphs that need have no machine code. First add
// its functions, so that calls can name them, and then give each its body.
#pragma once

#include "binary/program.h"

// It lives in its pool, and must not be moved.
struct rk_memory_program {
	struct rk_program program;
	struct rk_symbols symbols;
	struct rk_strings files; // add to it with rk_strings_add
	RK_VEC(struct rk_body *) bodies;
};

// What a body is made from; the rest is derived.
struct rk_sketch {
	// By block, with at least one in each. Set `block`, `kind`, `callee` (RK_NONE for none),
	// `position` and `scope`, and whatever is known of `op`, `detail` and `condition`.
	RK_VEC(struct rk_insn) insns;
	// By source; set `from` and `to`. A block that ends in RK_INSN_BRANCH has two, the taken
	// one first. A block without any is an exit, or a dead end if it ends in a call or a trap.
	RK_VEC(struct rk_edge) edges;
	// In preorder, starting with the function itself; set all but `key` and `end`.
	RK_VEC(struct rk_scope) scopes;
};

void rk_memory_program_init(struct rk_memory_program *memory, struct rk_pool *pool,
			    const char *path);
// Returns the function's number. `unit` is the file of a local function, and "" for a global one.
// One that never gets a body is like a library's. The strings must outlive the program.
uint32_t rk_memory_program_add(struct rk_memory_program *memory, const char *name,
			       const char *unit);
// Copies the sketch, but not its scopes' names. Instructions, blocks and edges keep their numbers.
void rk_memory_program_define(struct rk_memory_program *memory, uint32_t function,
			      const struct rk_sketch *sketch);
