// Where the functions of a C or C++ file are defined, found without a compiler. It is a guess:
// macros are not expanded, and a lambda is part of the function around it.
#pragma once

#include "source/text.h"

struct rk_definition {
	struct rk_str name;   // without its class or namespace; "operator" for any operator
	uint32_t first, last; // the lines of its name and of its closing brace
};

struct rk_outline {
	RK_VEC(struct rk_definition) list; // by line
};

// The same lines and columns, with spaces for comments and raw strings.
struct rk_text rk_text_without_comments(struct rk_arena *arena, const struct rk_text *text);
// `text` must be without comments.
struct rk_outline rk_outline_find(struct rk_arena *arena, const struct rk_text *text);
// The definition that holds a line, or RK_NONE.
uint32_t rk_outline_at(const struct rk_outline *outline, uint32_t line);
