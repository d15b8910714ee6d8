// Plain samples of the program counter, from the kernel's CPU clock through perf_event_open.
#pragma once

#include "record/tally.h"

#include <sys/types.h>

struct rk_sampled_process;

// All zeros may be closed.
struct rk_sampler {
	struct rk_tally *tally;
	rk_ids descriptors;
	RK_VEC(struct perf_event_mmap_page *) rings; // one for each processor
	RK_VEC(struct rk_sampled_process *) processes;
};

// Samples the process and all that it starts: from now on if it is `running`, else from its next
// exec. Close the sampler after a failure too.
RK_CHECKED struct rk_error *rk_sampler_open(struct rk_tally *tally, pid_t pid, bool running,
					    uint32_t frequency, struct rk_sampler *out);
// Moves the samples that have arrived into the tally.
void rk_sampler_drain(struct rk_sampler *sampler);
// Whether any of the sampled processes is left.
bool rk_sampler_in_use(const struct rk_sampler *sampler);
void rk_sampler_close(struct rk_sampler *sampler);
