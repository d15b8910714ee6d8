// Where the lambdas of a C++ function stand, found without a compiler. Like an outline, it is a
// guess: macros are not expanded.
#pragma once

#include "source/outline.h"

struct rk_lambda {
	uint32_t first, last; // the lines of its opening bracket and of its closing brace
	uint32_t parent;      // the lambda around it, or RK_NONE
	// How many come before it in that lambda or function: in all, and with its parameter types.
	uint32_t rank, rank_by_type;
};

typedef RK_VEC(struct rk_lambda) rk_lambda_list;

// In the order of the text, which must be without comments.
rk_lambda_list rk_lambdas_find(struct rk_arena *arena, const struct rk_text *text,
			       const struct rk_definition *definition);
// The innermost one that holds a line, or RK_NONE.
uint32_t rk_lambda_at(const rk_lambda_list *lambdas, uint32_t line);
