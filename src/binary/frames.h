// A function's inline stacks in the terms of a compiler's profile. They are finer than the scopes
// that matching uses, where all calls of one function from one column are one.
#pragma once

#include "binary/binary.h"

// How a compiler numbers the parts of a line.
enum rk_numbering {
	RK_NUMBERING_PLAIN,	     // gcc's numbers, which no profile uses
	RK_NUMBERING_PACKED,	     // LLVM's: a base, a duplication factor and a copy's id
	RK_NUMBERING_FLOW_SENSITIVE, // LLVM's with -enable-fs-discriminator: the base is a byte
};

struct rk_frames {
	// NULL if the function has no code or no known declaration. Blocks, edges and instructions
	// are numbered as in the binary's own body. Scope 0 has the name that the compiler used.
	const struct rk_body *body;
	enum rk_numbering numbering;
};

// Fills in `frames[f]` for each of `functions`, which holds no repeats. They live in the pool.
RK_CHECKED struct rk_error *rk_frames_load(struct rk_binary *binary, const uint32_t *functions,
					   uint32_t count, struct rk_frames *frames);

// The discriminator that a profile has for one in the debug information.
uint32_t rk_frames_discriminator(const struct rk_frames *frames, uint32_t stored);
// How many runs of the source one run of the instruction stands for, as in an unrolled loop.
uint32_t rk_frames_duplication(const struct rk_frames *frames, uint32_t stored);
