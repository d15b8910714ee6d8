// The rewriter's own view of code in the making. A function's new code is a few fragments, which
// may lie far apart: one for each part of each copy, and one for its tables.
#pragma once

#include "arch/x86_64/code.h"

enum {
	RK_MAX_ASIDES = 5
};

// Four bytes that get the target's address plus `addend`, less their own address if `relative`.
struct rk_fixup {
	struct rk_target target; // a label's value has become its fragment and offset, as a pair
	int64_t addend;
	uint32_t offset;
	bool relative;
};

// What the code from `offset` on stands for.
struct rk_note {
	uint64_t old;
	uint32_t offset;
	uint16_t stack;
	bool inserted;
};

struct rk_fragment {
	uint8_t *bytes;
	uint32_t size;
	RK_VEC(struct rk_fixup) fixups;
	RK_VEC(struct rk_note) notes;
};

struct rk_code *rk_code_new(struct rk_arena *scratch, uint32_t num_fragments, uint32_t num_blocks);
void rk_code_select(struct rk_code *code, uint32_t fragment);
uint32_t rk_code_selected(const struct rk_code *code);
void rk_code_origin(struct rk_code *code, uint64_t old, bool inserted);
// Pads with instructions that do nothing, up to a multiple of RK_CODE_ALIGNMENT if that is near.
void rk_code_align(struct rk_code *code);
// Four bytes: the address of `target`, less `base`.
void rk_code_absolute(struct rk_code *code, struct rk_target target, uint64_t base);

// A place in the code that is being written, to compare with or to go back to.
uint64_t rk_code_here(const struct rk_code *code);
void rk_code_rewind(struct rk_code *code, uint64_t here);

// Chooses the size of each jump, and returns the fragments.
struct rk_fragment *rk_code_finish(struct rk_arena *arena, struct rk_code *code);
// After that, a label's fragment and offset as a pair.
uint64_t rk_code_place(const struct rk_code *code, struct rk_target label);
