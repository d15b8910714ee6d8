// Samples of time say where the processor waited, and a profile needs to say how often code ran.
#pragma once

#include "model/flow.h"

struct rk_timing {
	const struct rk_binary *binary;
	uint32_t **samples; // [function] NULL, or [instruction]
	double *cost;	    // [class of instruction] in samples, against the usual instruction
};

// Learns what each class of instruction costs. False if the records only tell blocks apart.
bool rk_timing_learn(struct rk_arena *arena, const struct rk_flow *flow,
		     const struct rk_records *records, struct rk_timing *out);
// The samples that the block would have had if every instruction took the usual time.
double rk_timing_block(const struct rk_timing *timing, uint32_t function, uint32_t block);
