// What inserted code and the counting runtime agree on. Each thread has a region of its own, which
// the gs register points into:
//
//	gs - 2 GiB ...	a window for each instrumented binary: struct rk_thread, and then the
//			thread's chunk of counters, which is mapped from the count file
//	gs - 4 KiB	which thread this is, and which windows are taken
//	gs ... + 4 GiB	a shadow of the stack, by the low half of an address, for path numbers
#pragma once

#include <stdint.h>

enum {
	RK_TALLY_BITS = 15,
	// A path's number is cut to this before it picks a counter, so even one that a switch of
	// stacks has spoilt stays within the window.
	RK_MAX_PATH_SLOTS = 1 << 20,
};

struct rk_thread {
	struct rk_thread *self;
	uint64_t owner; // the thread pointer, once the counters are mapped
	uint64_t random;
	struct rk_thread *next;
	struct rk_tally *chunk; // the newest of tallies
	struct rk_tally *tallies[1 << RK_TALLY_BITS];
	_Alignas(64) char extra[];
};

// Addresses are as they were linked.
struct rk_runtime_settings {
	uint64_t self;
	uint64_t main_thread; // set at run time: a thread pointer that needs no further check
	int64_t window;	      // from gs
	uint64_t window_size;
	uint64_t counters; // from the window to its chunk of counters
	uint64_t countdowns,
		num_countdowns; // from the window to the checks left until a sample, 32 bits each
	uint64_t extra_size;
	uint64_t preamble; // the header and plan that the count file starts with
	uint64_t suffix;   // a string to add to the file's name
	uint64_t start;	   // where the program goes on, once the runtime has started
	uint64_t register_atfork, dso_handle; // if the binary defines them, else 0
	uint64_t extra[4];		      // the mode's own
};
