// What the library and the code that `rekindle yield` inserts agree on. The tool finds both
// variables by name, and leaves alone every function whose name starts with RK_CO_PREFIX.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RK_CO_PREFIX "rk_co_"

enum {
	RK_CO_ABI_VERSION = 2,
	RK_CO_MOST_ENTRIES = 256,
	RK_CO_MOST_ARRAYS = 1024, // of all entries
	RK_CO_DEEPEST_ARRAY = 2,  // pointers on the way to it
	RK_CO_TICKS_PER_NS = 16,  // the unit of a scavenger's budget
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

enum rk_co_trait {
	RK_CO_IN_BATCH = 1, // as the body of rk_co_for_each
	RK_CO_ADDED = 2,    // as a primary or a scavenger
	RK_CO_WAITS = 4,    // it calls rk_co_await_turn before it uses shared state
	RK_CO_WRITES_CONTEXT = 8,
};

// Memory that a batch loop's task uses, and that the library can find before the loop starts. Call
// `i` uses `size` bytes at base + `offset` + `stride` * i.
struct rk_co_array {
	// To find the base, start at the context or at `rk_co_settings`. Then, `depth` times, take
	// the pointer that lies the next of `fields` bytes further. With none, just add the first
	// field.
	int32_t fields[RK_CO_DEEPEST_ARRAY];
	uint16_t depth;
	bool in_context, written;
	int32_t offset, stride, size;
};

// The variable `rk_co_settings`, which the tool overwrites in the file.
struct rk_co_settings {
	uint32_t version;
	uint32_t mode;
	uint32_t interval_ns; // 0: the program has no scavenger checks
	// Only the tasks that are listed here are interleaved.
	uint32_t num_entries;
	struct rk_co_entry {
		// Addresses, from this variable. They differ for a task that only the library
		// calls. That keeps its old code whole, to run at its old speed when nothing is
		// interleaved.
		int32_t as_built, rewritten;
		uint32_t traits;	// enum rk_co_trait
		uint32_t context_bytes; // that it is known to use
		uint16_t first_array, num_arrays;
	} entries[RK_CO_MOST_ENTRIES];
	struct rk_co_array arrays[RK_CO_MOST_ARRAYS];
};
