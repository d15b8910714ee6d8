// The recorder's end of runtime/record/tracer, the process that takes bursts with ptrace. They
// arrive through the same channel as those of the preloaded library.
#pragma once

#include "record/bursts.h"
#include "record/parts.h"

// All zeros may be closed.
struct rk_tracer {
	struct rk_record_part part;
	bool was_lost; // it ended before it was told to
	pid_t stays;   // its number, if it had not ended when it was closed
};

// `program` is the file that we are about to start, or NULL.
RK_CHECKED struct rk_error *rk_tracer_open(const struct rk_bursts *bursts, const char *program,
					   struct rk_tracer *out);
// Names the process to sample, without disturbing it. Fails, and says why, if it cannot be traced.
RK_CHECKED struct rk_error *rk_tracer_aim(struct rk_tracer *tracer, pid_t pid, bool running);
// Whether any of the sampled processes is left. Sampling begins with the first call.
bool rk_tracer_in_use(struct rk_tracer *tracer);
void rk_tracer_close(struct rk_tracer *tracer);
