// The memory that `rekindle record` shares with its library in every recorded process. A thread
// claims a free slot, fills it with one burst and marks it full; the recorder counts it and frees
// it. Nobody ever waits.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

// Holds the path by which a process opens the channel.
#define RK_CHANNEL_VARIABLE "REKINDLE_RECORDING"
#define RK_CHANNEL_MAGIC 0x32646e696b6572U // changes with the layout below

enum {
	RK_CHANNEL_MODULES = 1024,
	RK_CHANNEL_PATH = 4096,
	RK_CHANNEL_MAX_SLOTS = 4096,
	RK_PLACE_BITS = 48,
};

// A place is a module's number, counted from 1, above an address in it. 0 is in no module.
static inline uint64_t rk_place(uint32_t module, uint64_t address)
{
	return (uint64_t)module << RK_PLACE_BITS | address;
}

static inline uint32_t rk_place_module(uint64_t place)
{
	return (uint32_t)(place >> RK_PLACE_BITS);
}

static inline uint64_t rk_place_address(uint64_t place)
{
	return place & ((UINT64_C(1) << RK_PLACE_BITS) - 1);
}

enum rk_ending {
	RK_END_FULL,
	RK_END_SYSTEM_CALL,
	RK_END_INSTRUCTION, // one that is not modelled, or would trap
	RK_END_UNKNOWN,	    // the next step depends on a value that is not known
	RK_END_MEMORY,	    // that cannot be read
	RK_END_BUDGET,	    // of instructions, stores or copies
	RK_NUM_ENDINGS
};

struct rk_taken {
	uint64_t from, to;
};

struct rk_burst {
	uint64_t start, stop; // the first instruction, and the first that was not emulated
	uint32_t length, ending;
	uint32_t instructions, lines; // that it ran, and of the data cache that it touched
	struct rk_taken branches[];
};

enum rk_slot_state {
	RK_SLOT_FREE,
	RK_SLOT_CLAIMED,
	RK_SLOT_FULL
};

struct rk_channel_module {
	_Atomic uint64_t hash; // of the path; 0 if the entry is free
	atomic_bool is_program;
};

struct rk_channel {
	uint64_t magic;
	uint32_t frequency, burst, num_slots;
	atomic_bool stopped;
	atomic_uint processes;	     // that loaded the library
	atomic_uint slow_threads;    // that wanted more samples than ticks, and got no perf event
	atomic_uint failed_threads;  // that got no timer at all
	atomic_uint cramped_threads; // whose own alternate stack has no room for a sample
	_Atomic uint64_t lost;	     // samples for which no slot was free
	atomic_uchar states[RK_CHANNEL_MAX_SLOTS];
	struct rk_channel_module modules[RK_CHANNEL_MODULES];
	char paths[RK_CHANNEL_MODULES][RK_CHANNEL_PATH];
	uint64_t slots[];
};

static inline size_t rk_burst_size(uint32_t length)
{
	return sizeof(struct rk_burst) + length * sizeof(struct rk_taken);
}

static inline struct rk_burst *rk_channel_slot(struct rk_channel *channel, uint32_t burst,
					       uint32_t slot)
{
	return (struct rk_burst *)((char *)channel->slots + slot * rk_burst_size(burst));
}
