// The sending end of the channel, for the preloaded library and for the tracer.
#pragma once

#include "isa/machine.h"

struct outlet {
	struct rk_channel *channel;
	uint32_t length, num_slots; // our own copies, since the program can write to the channel
};

// Also prepares the emulator. Call it once, before the rest.
struct outlet outlet_open(struct rk_channel *channel);
// Takes the first that is free, so that few are ever touched. Returns `count` if none is.
uint32_t outlet_claim(atomic_uchar *states, uint32_t count);
// Never 0.
uint64_t outlet_hash(const char *path, size_t length, uint64_t build);
// Returns the module's number in the channel, or 0 if there is no room.
// `start` is NULL, or the first RK_MARKED_BYTES of its file.
uint32_t outlet_module(struct rk_channel *channel, const char *path, size_t length,
		       const uint8_t *start);
// Runs a burst on a machine whose registers are loaded and whose memory is reset. One that is no
// sample is taken only if the recorder wants it as a sequel. Returns NULL if there is none.
struct rk_burst *outlet_take(const struct outlet *outlet, struct machine *m, bool is_sample);
// Hands the burst over, once its addresses have been turned into places.
void outlet_deliver(const struct outlet *outlet, const struct rk_burst *burst);
