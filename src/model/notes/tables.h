// The tables in which an instrumented binary lists its counters, for its own runtime to write out.
#pragma once

#include "binary/binary.h"
#include "model/notes/counters.h"

struct rk_counter_tables {
	// What a run that counted nothing would write, without names and values.
	struct rk_counter_profile profile;
	rk_keys addresses; // [record] of its first counter
};

enum {
	RK_COUNTER_SIZE = 8 // bytes
};

// `llvm_version` is the word that tells how LLVM instrumented; the flags of the profile stay 0.
RK_CHECKED struct rk_error *rk_counter_tables_read(struct rk_arena *arena,
						   const struct rk_binary *binary,
						   struct rk_counter_tables *out,
						   uint64_t *llvm_version);
