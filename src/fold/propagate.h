// Finds what is known at each block of a function, and which edges can run, given what is known at
// its entry. This is Wegman and Zadeck's conditional constant propagation, on machine code.
// Exceptions are taken not to happen.
#pragma once

#include "fold/abstract.h"

struct rk_propagation {
	const struct rk_lifted_body *routine;
	struct rk_abstract **before, **after; // [block] NULL if it is not reached
	bool *live;			      // [edge]
};

// Nothing is reached in the rare function whose loops do not settle.
struct rk_propagation rk_propagate(struct rk_arena *arena, const struct rk_lifted_body *routine,
				   const struct rk_abstract *entry);

// The longest loop whose trips are counted.
enum {
	RK_MOST_TRIPS = 16
};

struct rk_loop_bound {
	uint32_t branch; // the way out that is decided on each trip, or RK_NONE
	uint32_t trips;	 // at most; 0 if they are more than RK_MOST_TRIPS
	bool exact;	 // there is no other way out
};

// Runs the loop trip by trip, to see whether what is known on the way in says when it ends.
struct rk_loop_bound rk_bound_of(const struct rk_propagation *whole, uint32_t header);
