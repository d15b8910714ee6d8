// A function's inline stacks in the terms of a compiler's profile. They are finer than the scopes
// that matching uses, where all calls of one function from one column are one.
#pragma once

#include "binary/binary.h"

// The releases of gcc, as far as their AutoFDO files differ. Each is named by the first of them.
enum rk_gcc {
	RK_NOT_GCC = 0,
	RK_GCC_12 = 12, // has one count for each line
	RK_GCC_13 = 13, // looks counts up by line and discriminator
	RK_GCC_16 = 16, // numbers the parts of a line anew, and takes another version of the file
};

// RK_NOT_GCC for a release that is too old to read our files.
static inline enum rk_gcc rk_gcc_of_release(uint64_t major)
{
	return major >= RK_GCC_16   ? RK_GCC_16
	       : major >= RK_GCC_13 ? RK_GCC_13
	       : major == RK_GCC_12 ? RK_GCC_12
				    : RK_NOT_GCC;
}

// How a compiler numbers the parts of a line.
enum rk_numbering {
	RK_NUMBERING_PLAIN,	     // gcc's numbers
	RK_NUMBERING_PACKED,	     // LLVM's: a base, a duplication factor and a copy's id
	RK_NUMBERING_FLOW_SENSITIVE, // LLVM's with -enable-fs-discriminator: the base is a byte
};

struct rk_frames {
	// NULL if the function has no code or no known declaration. Blocks, edges and instructions
	// are numbered as in the binary's own body. Scope 0 has the name that the compiler used.
	const struct rk_body *body;
	enum rk_numbering numbering;
	enum rk_gcc gcc;
};

// Fills in `frames[f]` for each of `functions`, which holds no repeats. They live in the pool.
// A program that is no binary has only the scopes of its bodies.
RK_CHECKED struct rk_error *rk_frames_load(struct rk_program *program, const uint32_t *functions,
					   uint32_t count, struct rk_frames *frames);

// Its gcc is the one that compiled the most code of `functions`. Start-up code may come from
// another.
RK_CHECKED struct rk_error *rk_program_builder(struct rk_program *program,
					       const uint32_t *functions, uint32_t count,
					       struct rk_builder *out);

// The discriminator that a profile has for one in the debug information. `reader` is the gcc whose
// numbers the profile has, or RK_NOT_GCC for LLVM's.
uint32_t rk_frames_discriminator(const struct rk_frames *frames, enum rk_gcc reader,
				 uint32_t stored);
// How many runs of the source one run of the instruction stands for, as in an unrolled loop.
uint32_t rk_frames_duplication(const struct rk_frames *frames, uint32_t stored);
