// The words around a branch. Programmers name what is rare: a way that calls `log_error` and says
// `return -1` is seldom taken, in any program.
#pragma once

#include "binary/program.h"
#include "binary/regions.h"
#include "source/tree.h"

#define RK_MAX_WORDS 64

// A function, with what is known around it.
struct rk_scene {
	const struct rk_program *program;   // may be NULL
	const struct rk_source_file *files; // the program's; may be NULL
	const struct rk_body *body;
	struct rk_shape shape;
	struct rk_regions regions;
};

// Hashes of the words that go with a way: in its source lines, in the names of what it calls, and
// in the test that leads to it.
struct rk_words_seen {
	uint32_t len, hash[RK_MAX_WORDS];
};

// Empty if the source is not at hand.
struct rk_str rk_scene_line(const struct rk_scene *scene, const struct rk_position *position);

// How a block's source lies against the line of a branch.
enum rk_nesting {
	RK_NESTING_UNKNOWN,
	RK_NESTING_OUTSIDE, // less deeply indented
	RK_NESTING_BESIDE,
	RK_NESTING_SAME_LINE,
	RK_NESTING_FAR_INSIDE, // as in an `else`
	RK_NESTING_INSIDE,     // more deeply indented, and just below
};

uint8_t rk_nesting(const struct rk_scene *scene, const struct rk_insn *branch, uint32_t block);

// Adds the words of the block's first lines and calls, except for the line of `branch`.
void rk_words_of_block(const struct rk_scene *scene, uint32_t block, const struct rk_insn *branch,
		       struct rk_words_seen *out);
// Adds the words of the test, marked with what they mean for one way. `call` is one whose result
// may be what is tested, or NULL.
void rk_words_of_test(const struct rk_scene *scene, const struct rk_insn *branch,
		      const struct rk_insn *call, unsigned way, enum rk_nesting nesting,
		      struct rk_words_seen *out);
