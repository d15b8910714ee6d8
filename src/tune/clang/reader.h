// What the parts that read libclang's syntax trees share.
#pragma once

#include "tune/loops.h"

#include <clang-c/Index.h>

enum {
	RK_MAX_SYNTAX_DEPTH = 250
};

struct rk_c_token {
	uint32_t offset;
	struct rk_str text;
	bool in_directive;
};

struct rk_syntax {
	struct rk_arena *arena, *scratch;
	CXTranslationUnit unit;
	CXFile file; // the one that is being read
	struct rk_loop_file *out;
	RK_VEC(struct rk_c_token) tokens; // without comments, but with what `#if` skips
	struct rk_map variables;
	struct rk_map functions; // by offset, since a header may be included again
	uint32_t depth;
	uint32_t last_start; // the offset of the statement before, which is the same within a macro
	uint32_t compound;   // the node that the next simple statement joins, or RK_NONE
	bool break_leaves;   // a `break` here would end a loop
	bool file_has_options; // a `#pragma GCC optimize`
	bool under_options;    // the function or a loop around this place has options
	bool unfit;	       // something in the open loop has no place in a stream
};

typedef RK_VEC(CXCursor) rk_cursors;

// tokens.c
rk_cursors rk_cursor_children(struct rk_syntax *syntax, CXCursor cursor);
// Where a macro is used, not where it is defined. The offset is RK_NONE in another file.
uint32_t rk_location_offset(const struct rk_syntax *syntax, CXSourceLocation location,
			    uint32_t *line);
uint32_t rk_cursor_offset(const struct rk_syntax *syntax, CXCursor cursor, uint32_t *line);
const char *rk_take_string(struct rk_arena *arena, CXString string);
bool rk_cursor_constant(CXCursor cursor, long long *out);
void rk_syntax_tokenize(struct rk_syntax *syntax);
// The index of the token that starts at `offset`, or RK_NONE.
uint32_t rk_token_at(const struct rk_syntax *syntax, uint32_t offset);
// The lines that debug information gives to its start and end, which `#line` may have moved.
struct rk_line_span rk_cursor_numbered_lines(CXCursor cursor);

// macros.c. For the name of a macro. It is false unless the unit has a record of its macros.
bool rk_macro_is_always_a_loop(struct rk_syntax *syntax, uint32_t token);

// operators.c. The spelling of a unary or binary operator, or "" if it cannot be told.
const char *rk_cursor_operator(struct rk_syntax *syntax, CXCursor cursor);

// expressions.c. Adds operands and operators to the stream's last node. In a loop's header, an
// assignment only steps a counter.
void rk_read_expression(struct rk_syntax *syntax, CXCursor cursor, bool in_header);
CXCursor rk_cursor_strip(struct rk_syntax *syntax, CXCursor cursor);

// statements.c
bool rk_cursor_is_loop(CXCursor cursor);
// Whether it is a `do ... while (0)`.
bool rk_cursor_runs_once(struct rk_syntax *syntax, CXCursor cursor);
void rk_read_statement(struct rk_syntax *syntax, CXCursor cursor);
