// Follows code that moved from one module of a product to another.
#pragma once

#include "carry/carry.h"

// One module's carry, and what has left it.
struct rk_mover {
	const char *name; // in the old release
	struct rk_carry *carry;
	struct rk_departures *departures; // NULL if nothing ran in it
};

// Works out what the module's new build lacks. Its carry must have been matched.
void rk_moves_depart(struct rk_mover *module);
// Adds to the snapshot of `to` what came to it from the others, and returns whether that has
// counts. Its carry must then be matched, again if it was.
bool rk_moves_arrive(const struct rk_mover *modules, uint32_t count, uint32_t to);
// Once all are matched, decides in which module's summary each function that moved counts.
void rk_moves_settle(const struct rk_mover *modules, uint32_t count);
