// Runs a command, and tells by samples of the CPU clock how long chosen functions took.
#pragma once

#include "trial/supervisor.h"

// Of the functions of one lane; see race.h.
struct rk_reading {
	double samples;
	uint64_t code; // a hash of their instructions, and of where in a cache line they start
};

struct rk_meter {
	const char *root;    // only programs and libraries in this folder count
	struct rk_map lanes; // by the key of a function's name
	uint32_t num_lanes;
	struct rk_reading *readings; // [lane] of the last run
};

// Whether this machine lets us take samples.
bool rk_meter_works(void);
RK_CHECKED struct rk_error *rk_meter_run(struct rk_arena *arena, const struct rk_meter *meter,
					 struct rk_launch launch, struct rk_run *out);
