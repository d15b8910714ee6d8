// Counts what a command does under callgrind, whose results do not depend on the machine's load.
#pragma once

#include "trial/builds.h"

enum rk_event {
	RK_INSTRUCTIONS,
	RK_TAKEN_BRANCHES, // jumps and calls
	RK_INSTRUCTION_MISSES,
	RK_DATA_MISSES,
	RK_LAST_LEVEL_MISSES,
	RK_NUM_EVENTS
};

struct rk_events {
	uint64_t counts[RK_NUM_EVENTS];
};

// Fails unless the simulator is installed.
RK_CHECKED struct rk_error *rk_simulator_require(void);
// The command under the simulator, which writes a file for each process into `folder`.
const char *const *rk_simulated_command(struct rk_arena *arena, const char *const *argv,
					const char *folder);
// Adds up those files. Where some processes are programs under test, the others are left out.
RK_CHECKED struct rk_error *rk_simulation_read(const char *folder, const rk_variants *variants,
					       struct rk_events *out);
// An estimate of the cycles that the events take.
double rk_events_cost(const struct rk_events *events);
