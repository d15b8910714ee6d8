// Reads one function's debug information: the position of each instruction, and the inlined calls.
#pragma once

#include "binary/body.h"
#include "binary/units.h"

// The names and declarations that a thread has looked up. All zeros is empty.
struct rk_origins {
	_Alignas(64) struct rk_map by_entry;
	RK_VEC(struct rk_origin) list;
};

struct rk_origin {
	const char *name;
	uint32_t key;
	struct rk_position declared;
};

struct rk_debug_reader {
	struct rk_units *units;
	const struct rk_worker *worker;
	struct rk_origins *origins;
	struct rk_arena *arena; // for `origins` and for results
	// Scopes as a compiler's profile has them: calls that differ in their discriminator or
	// their callee's full name stay apart, and scope 0 has the name that the debug information
	// gives.
	bool exact;
};

// Sets the body's scopes, and each instruction's scope and position. Even after a failure the body
// has its scope 0.
RK_CHECKED struct rk_error *rk_debug_annotate(const struct rk_debug_reader *reader,
					      uint32_t function, struct rk_body *body);
// Where the function is declared, without decoding it. The file is RK_NONE if that is unknown.
RK_CHECKED struct rk_error *rk_debug_declaration(const struct rk_debug_reader *reader,
						 uint32_t function, struct rk_position *out);
