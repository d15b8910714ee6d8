// Works out the move of a function, or of a place in it, when it is first asked for.
#pragma once

#include "carry/lines/moves.h"

const struct rk_move *rk_move_of(struct rk_moves *moves, uint32_t old_function);

// Where a place went. If `elsewhere` is a definition, the offset counts from that one's first line.
struct rk_destination {
	bool found;
	struct rk_site site;
	uint32_t elsewhere;
};

struct rk_destination rk_move_site(struct rk_moves *moves, const struct rk_move *move,
				   struct rk_site site);
// The name that a profile needs for a new definition, which got code from `from`; NULL if unknown.
const char *rk_definition_symbol(const struct rk_moves *moves, uint32_t definition,
				 const struct rk_move *from);
