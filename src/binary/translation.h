// The table that `llvm-bolt --enable-bat` leaves in its output, which leads from the optimized code
// back to offsets in the functions of its input. This is the form of BOLT 19 to 22.
#pragma once

#include "base/error.h"
#include "base/str.h"

#define RK_TRANSLATION_SECTION ".note.bolt_bat"

// The start of a block, or a branch or call within one.
struct rk_landmark {
	uint32_t output, input; // offsets from the piece, and from the input's function
	bool is_branch;
};

// A function as BOLT wrote it, or a part that BOLT split off one.
struct rk_piece {
	uint64_t function; // the address of the piece that holds the function's entry
	RK_VEC(struct rk_landmark) landmarks; // by output offset
};

struct rk_translation {
	RK_VEC(struct rk_piece) pieces;
	struct rk_map by_address;
};

// Takes the bytes of the section.
RK_CHECKED struct rk_error *rk_translation_parse(struct rk_arena *arena, struct rk_str note,
						 struct rk_translation *out);
// The piece that starts at `address`, or NULL if BOLT left that code as it was.
const struct rk_piece *rk_translation_piece(const struct rk_translation *table, uint64_t address);
// The last landmark at or before `offset`, or NULL.
const struct rk_landmark *rk_piece_landmark(const struct rk_piece *piece, uint32_t offset);
