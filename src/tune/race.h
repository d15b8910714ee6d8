// Searches for the best options of hot loops and functions, on the real program.
//
// Candidates whose code ends up in the same functions of the binary share a lane. Samples tell each
// lane's time apart from the rest, which has two uses. A gain of 5% in a fifth of the program
// shows as 5% and not as 1%. And one build can try an option in every lane at once.
//
// The control copy holds the best options so far, and the candidate copy one more for each lane.
// They run in pairs. An option that looks no better after a few pairs is dropped, and one that
// surely is better joins the best. Without samples there is one lane, whose time is the program's.
//
// Where a hot loop lies in a cache line is worth a few percent, and moves with every change before
// it. So each function that is changed is also aligned, and what was measured stays true.
#pragma once

#include "base/pool.h"
#include "tune/workshop.h"

struct rk_race_rules {
	struct rk_pool *pool;
	rk_loop_files *files;
	const rk_choices *choices; // of which the candidates are some
	uint32_t rounds;	   // the most for one option
	double deadline;	   // after which no further option is tried
	// Called when an option has joined the best, with its gain over those.
	void (*found)(const struct rk_choice *choice, const char *option,
		      const struct rk_ratio *gain);
};

// Sets each candidate's verdict, and the `set` and `measured` of those that won. The control copy
// is left changed. `sampled` tells whether lanes were timed apart.
RK_CHECKED struct rk_error *rk_race(struct rk_arena *arena, struct rk_workshop *shop,
				    const struct rk_race_rules *rules, const rk_changes *candidates,
				    bool *sampled);
