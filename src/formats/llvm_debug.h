// The debug information of a module of LLVM's IR as text: positions, and the inlined calls of one
// function at a time. A node is parsed when it is first asked for.
#pragma once

#include "model/notes/notes.h"

enum {
	RK_LLVM_MAX_NESTING = 1000 // of inlined calls, and of blocks in the source
};

struct rk_llvm_debug {
	struct rk_arena *arena, *scratch;
	struct rk_notes *notes; // for their files
	RK_VEC(struct rk_llvm_node) nodes;
	struct rk_map by_number;
	bool too_deep;
	// Of the current function.
	uint32_t function;
	RK_VEC(struct rk_scope) scopes;
	struct rk_map scope_by_site;
};

// Takes a line such as "!7 = !DILocation(...)", which must outlive `debug`.
void rk_llvm_debug_add(struct rk_llvm_debug *debug, struct rk_str line);
// Starts a function. `node` is the token of its description, such as "!7", or empty.
void rk_llvm_debug_enter(struct rk_llvm_debug *debug, const char *symbol, struct rk_str node);
// Sets the operation's position and scope from the token of its location, which may be empty.
void rk_llvm_debug_place(struct rk_llvm_debug *debug, struct rk_str node, struct rk_note_op *op);
// Gives the function its scopes, and renumbers those of its operations.
void rk_llvm_debug_leave(struct rk_llvm_debug *debug, struct rk_note_function *function);
