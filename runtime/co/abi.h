// What the library and the code that `rekindle yield` inserts agree on. The tool finds both
// variables by name, and leaves alone every function whose name starts with RK_CO_PREFIX.
#pragma once

#include <stdint.h>

#define RK_CO_PREFIX "rk_co_"

enum {
	RK_CO_ABI_VERSION = 1,
	RK_CO_MOST_ENTRIES = 32,
	RK_CO_TICKS_PER_NS = 16, // the unit of a scavenger's budget
};

// A suspended task goes on at `resume`, with only its stack pointer restored.
struct rk_co_context {
	void *stack;
	void (*resume)(void);
	struct rk_co_context *next; // runs when this one yields
};

// The thread-local `rk_co_thread`.
struct rk_co_thread {
	struct rk_co_context *current;	  // NULL where yields do nothing
	struct rk_co_context *scavenging; // the same if it is a scavenger on its turn, else NULL
	// Each scavenger check subtracts from it. One that finds it below zero sets it to
	// INT32_MAX, and yields if `scavenging` is set.
	int32_t budget;
	// The widest vectors that this processor has, in bytes; a yield saves no more of each. With
	// 0 they cannot be saved, and a yield that needs more than 16 bytes does nothing.
	int32_t vector_bytes;
};

enum rk_co_mode {
	RK_CO_AS_BUILT,
	RK_CO_WHILE_FASTER, // batch loops interleave as long as that is measured to pay
	RK_CO_ALWAYS,
};

// The variable `rk_co_settings`, which the tool overwrites in the file.
struct rk_co_settings {
	uint32_t version;
	uint32_t mode;
	uint32_t interval_ns; // 0: the program has no scavenger checks
	// Tasks that only the library calls keep their old code whole, so that it runs at its old
	// speed when nothing is interleaved. These are the two addresses of each, from this
	// variable.
	uint32_t num_entries;
	struct rk_co_entry {
		int32_t as_built, rewritten;
	} entries[RK_CO_MOST_ENTRIES];
};
