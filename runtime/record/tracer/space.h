// The address space of a traced process: its pages for the emulator, and the modules in it.
#pragma once

#include "memory.h"

#include <sys/types.h>

// Memory that can be run.
struct code {
	uint64_t start, size;
	uint32_t module;	    // in the channel, or 0
	uint64_t base, base_end;    // of the module's first mapping
	uint64_t bias, build, name; // the last is a hash of its path
	uint64_t checked;	    // the last burst for which it was still there, by number
};

// All zeros is one that has not been read.
struct space {
	struct code *codes;
	uint32_t num_codes;
	uint64_t vdso;
	bool is_ours;	    // its program is one for this emulator
	bool ran_elsewhere; // a burst has been in code that has no module
	int64_t read_at;    // in nanoseconds
};

// Reads the mappings through any thread, if that is due. Returns `is_ours`.
bool space_prepare(struct space *space, pid_t thread, struct rk_channel *channel);
// The emulator's pages come from there, from now on.
void space_select(struct space *space, pid_t thread);
// Turns the burst's addresses, which are of the selected space, into places.
void space_place(struct rk_channel *channel, struct rk_burst *burst);
void space_close(struct space *space);
