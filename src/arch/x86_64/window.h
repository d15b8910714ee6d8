// What inserted code and the counting runtime agree on. Each thread has a *window* for each
// instrumented binary that it runs:
//
//	struct rk_thread	one page, and then the mode's extra bytes
//	tallies, countdowns
//	counters		a chunk that is mapped from the count file
//	frames			for paths: the number of the path that each frame is on
//
// The gs register points to one of the thread's windows: the program's if that is instrumented, so
// that its code reaches a counter in one instruction. A library's code first fetches its own window
// from a slot in that one. The slots are only a cache. Where the window in a slot is not the
// library's own, the runtime puts it there, so any number of libraries can share them.
#pragma once

#include <stdint.h>

enum {
	RK_NUM_SLOTS = 500, // the first is the program's
	// A frame's place is given by the low 16 bits of its address, so frames may share a place.
	RK_FRAMES_SIZE = (1 << 16) + 8, // bytes
	RK_MAX_PATH_SLOTS = 1 << 20,	// counters for the paths of one function
};

// If another frame needs the place, the runtime keeps the number until this one is back.
struct rk_frame_place {
	_Alignas(8) uint32_t frame; // the low half of its address
	uint32_t path;
};

struct rk_thread {
	uint32_t binary; // the `id` of its settings
	uint32_t process;
	uint64_t owner;		      // the thread pointer
	void (*attach_program)(void); // NULL in a library's window
	struct rk_thread *slots[RK_NUM_SLOTS];

	struct rk_thread *next; // of the same binary
	uint64_t bias;		// of the binary, when the counters were mapped
	uint64_t random;
	void *displaced;	    // path numbers; see runtime/count/frames.c
	struct rk_key_tally *chunk; // the newest of tallies
	_Alignas(4096) char extra[];
};

// For values, `extra` starts with this. A tail call leaves no return address, so it notes where it
// goes and where it is.
struct rk_tail_note {
	uint64_t target, site;
};

// Addresses are as they were linked.
struct rk_runtime_settings {
	uint64_t self;
	uint64_t is_library;
	uint32_t id, slot; // both come from a hash of the binary, its names and how it is counted
	// Bytes from the start of a window. The last three are whole pages.
	uint64_t tallies, countdowns, counters, frames, window_size;
	uint64_t tally_bits;	 // of the number of a bucket
	uint64_t num_countdowns; // of the checks left until a sample, 32 bits each
	uint64_t extra_size;
	uint64_t preamble; // the header and plan that the count file starts with
	uint64_t suffix;   // a string to add to the file's name, or its whole path
	uint64_t start;	   // where the program goes on, once the runtime has started
	uint64_t register_atfork, dso_handle; // if the binary defines them, else 0
	uint64_t extra[4];		      // the mode's own
};

// This has a page to itself, which the kernel clears in the child of any kind of fork.
struct rk_process_page {
	_Alignas(4096) uint64_t main_thread; // a thread pointer that needs no further check
	uint8_t started, locked;
};
