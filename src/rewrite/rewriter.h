// Copies functions into a new segment, with whatever code a client inserts, and sends their old
// entries there. The old code stays, and so do all addresses that the program can see, apart from
// return addresses; code that depends on those is not moved. Moved code gets unwind and exception
// tables of its own.
//
//	rk_rewriter_open	finds out which of the chosen functions can be moved
//	rk_rewriter_add, _load	place data and runtimes, whose addresses are then known
//	rk_rewriter_move	calls the client at each point of each function, and lays out
//	rk_rewriter_write	writes the new file
#pragma once

#include "rewrite/inserter.h"

struct rk_rewriter;

// `chosen` is by function; NULL chooses all. This loads every body of the binary, because a jump
// from anywhere may forbid a move. Close the rewriter after a failure too.
RK_CHECKED struct rk_error *rk_rewriter_open(struct rk_binary *binary, const bool *chosen,
					     struct rk_rewriter **out);
void rk_rewriter_close(struct rk_rewriter **rewriter);

// A function that reads or sets the gs register, or RK_NONE.
uint32_t rk_rewriter_user_of_gs(const struct rk_rewriter *rewriter);

bool rk_rewriter_moves(const struct rk_rewriter *rewriter, uint32_t function);
// Why a chosen function stays as it is, such as "it is shorter than a jump". Else NULL.
const char *rk_rewriter_obstacle(const struct rk_rewriter *rewriter, uint32_t function);
// Takes a function out of the choice, before rk_rewriter_move. `why` must outlast the rewriter.
void rk_rewriter_leave(struct rk_rewriter *rewriter, uint32_t function, const char *why);

// The address of the first symbol with that name that the binary defines, of any type, or 0. For a
// thread-local one, use rk_rewriter_thread_offset.
uint64_t rk_rewriter_symbol(const struct rk_rewriter *rewriter, const char *name);
// Where an executable's thread-local variable lies, from the thread pointer. 0 if there is none.
int64_t rk_rewriter_thread_offset(const struct rk_rewriter *rewriter, const char *name);

// Before an instruction of a function that moves.
struct rk_frame_base rk_rewriter_frame_base(const struct rk_rewriter *rewriter, uint32_t function,
					    uint32_t insn);

// Adds a section in a segment of its own, and returns its address. The bytes are copied. It may be
// called before and after rk_rewriter_move.
uint64_t rk_rewriter_add(struct rk_rewriter *rewriter, const char *name, enum rk_access access,
			 struct rk_str bytes);
// Adds the segments of a small ELF image that is linked at 0 and needs no relocation. Returns the
// address of its start.
uint64_t rk_rewriter_load(struct rk_rewriter *rewriter, struct rk_str image);
// The offset of a symbol that such an image is known to have, or 0 if it has none.
uint64_t rk_image_symbol(struct rk_str image, const char *name);
// Changes bytes of what was added, or of the binary's own data (not .bss), up to rk_rewriter_write.
void rk_rewriter_patch(struct rk_rewriter *rewriter, uint64_t address, struct rk_str bytes);

// Changes the address of the code that runs first: an executable's entry point, or a library's
// DT_INIT. Returns the old one, which is 0 for a library that has none.
uint64_t rk_rewriter_swap_start(struct rk_rewriter *rewriter, uint64_t address);
bool rk_rewriter_is_library(const struct rk_rewriter *rewriter);

RK_CHECKED struct rk_error *rk_rewriter_move(struct rk_rewriter *rewriter,
					     const struct rk_inserter *inserter);

// After rk_rewriter_move: leaves the function's old code whole, so that only moved code and the
// client lead to the new. Returns the new entry.
uint64_t rk_rewriter_keep_old_entry(struct rk_rewriter *rewriter, uint32_t function);

// New code from `address` up to the next entry's stands for the instruction at `old`, which is 0
// between functions. Inserted code belongs to the instruction of its point. So the call that
// returns to A is the one that A - 1 stands for.
struct rk_origin_of_code {
	uint64_t address, old;
	bool inserted; // else it is the instruction itself
};

typedef RK_VEC(struct rk_origin_of_code) rk_code_map;

// After rk_rewriter_move. It is sorted.
rk_code_map rk_rewriter_map(struct rk_arena *arena, const struct rk_rewriter *rewriter);

// Also makes the file executable. The binary then has a section .rekindle.text, and a second
// rewrite refuses it.
RK_CHECKED struct rk_error *rk_rewriter_write(struct rk_rewriter *rewriter,
					      struct rk_output *output);
