// What the value probes in a program and the runtime that they call agree on.
#pragma once

#include "arch/x86_64/window.h"
#include "model/values/layout.h"

// The meaning of rk_runtime_settings.extra.
enum {
	RK_EXTRA_PROBES,     // the address of all struct rk_probe
	RK_EXTRA_CALLS,	     // that of struct rk_moved_calls
	RK_EXTRA_HASH_SHIFT, // 64, less the bits of a bucket's number
};

enum rk_probe_kind {
	RK_PROBE_NUMBER,
	RK_PROBE_TRUTH,	  // all that counts is whether it is 0
	RK_PROBE_ADDRESS, // see RK_VALUE_IN_IMAGE
};

// How a register or stack slot becomes a value. Its bits outside `mask` are left-overs.
struct rk_probe_parameter {
	uint64_t mask;
	uint32_t sign; // the highest bit of a signed type that is narrower than a register, or 0
	uint32_t kind;
};

// One for each function. `function` and `parameters` are as in its records.
struct rk_probe {
	uint64_t function, parameters, count;
	struct rk_probe_parameter list[];
};

// What a probe pushes at the function's entry. The return address follows the arguments.
struct rk_probe_frame {
	uint64_t probe; // an offset from RK_EXTRA_PROBES
	uint64_t arguments[];
};

// Leads from a return address to the original call. All addresses are as they were linked.
struct rk_moved_calls {
	uint64_t low, high;	    // of the original binary
	uint64_t new_low, new_high; // of the moved code
	uint64_t count;
	struct rk_moved_call {
		uint32_t start; // from `new_low`, ascending
		uint32_t site;	// from `low`
	} list[];
};

// The start of a thread's own memory.
struct rk_value_thread {
	struct rk_tail_note tail;
	struct rk_value_chunk *chunk;
	struct rk_value_record *buckets[];
};
