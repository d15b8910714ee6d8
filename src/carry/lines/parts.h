// Where the code of one site went, if a formatter split its line or joined it with others.
#pragma once

#include "carry/lines/moves.h"

struct rk_part {
	struct rk_site site;
	uint32_t callee; // as in struct rk_mark
	bool calls;
};

typedef RK_VEC(struct rk_part) rk_parts;

// The new sites, within the same function; a site may come twice. Empty for any other line.
rk_parts rk_move_parts(struct rk_arena *arena, const struct rk_moves *moves,
		       const struct rk_move *move, struct rk_site site);
// The site of the part that calls the function with that key; else of one that calls through a
// pointer; else of the first.
struct rk_site rk_parts_calling(const rk_parts *parts, uint32_t callee);
