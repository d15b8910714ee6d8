// Siblings are functions whose names differ only in ordinals, such as the lambdas of one function.
// Their names say little, so they pair by their traits: hashes of their lines and of their code.
#pragma once

#include "match/lines.h"

struct rk_sibling {
	uint64_t family; // from rk_name_family
	uint64_t name;	 // a hash; it decides between siblings that are alike
	rk_keys traits;	 // sorted, each once
	// Its source lines that have text, and those of them that the other build lacks.
	uint32_t lines, unpaired_lines;
};

typedef RK_VEC(struct rk_sibling) rk_sibling_list;

// Adds a line of the sibling's code. `new_line` is the same line in new terms, or 0 if the other
// build lacks it.
void rk_sibling_add_line(struct rk_arena *arena, struct rk_sibling *sibling, uint64_t new_line);
// For each old sibling, the index of its partner or RK_NONE.
uint32_t *rk_pair_siblings(struct rk_arena *arena, const rk_sibling_list *old,
			   const rk_sibling_list *new);
