// The recorder's end of the channel to the preloaded library, or to the tracer.
#pragma once

#include "record/splice.h"

// All zeros may be closed.
struct rk_bursts {
	struct rk_tally *tally;
	struct rk_channel *channel;
	struct rk_splicer splicer;
	struct rk_burst *copy;	   // of the burst that is being counted
	int descriptor, folder;	   // of the channel, and of the library's folder
	uint32_t burst, num_slots; // our own copies, since the program can write to the channel
	uint64_t due;		   // samples that those so far stand for
	uint32_t modules[RK_CHANNEL_MODULES + 1]; // the tally's number for each of the channel's
	const char *setting;			  // that names the channel
	const char *environment[3];		  // what a program needs to take part
};

// Close it after a failure too.
RK_CHECKED struct rk_error *rk_bursts_open(struct rk_tally *tally, uint32_t frequency,
					   uint32_t burst, struct rk_bursts *out);
// Makes the environment load the library.
RK_CHECKED struct rk_error *rk_bursts_preload(struct rk_bursts *bursts);
// Moves the bursts that have arrived into the tally.
void rk_bursts_drain(struct rk_bursts *bursts);
// Whether a process still has the library. Once none has, no other can take part.
bool rk_bursts_in_use(struct rk_bursts *bursts);
// Also tells the library to take no more.
void rk_bursts_close(struct rk_bursts *bursts);
