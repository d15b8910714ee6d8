// How a count file holds value tables: as records, each followed by its tables. Every thread has
// records of its own, which a reader adds up. The runtime includes this too.
#pragma once

#include "model/values/table.h"

enum {
	RK_VALUE_MAX_PARAMETERS = 64,
};

// Sites that are not addresses.
enum {
	RK_SITE_ALL,	 // the function's record for all its callers
	RK_SITE_OUTSIDE, // a caller in another file
};

// How the program was instrumented.
enum {
	RK_VALUES_FULL_POINTERS = 1,
	RK_VALUES_FLOATS = 2,
};

// A pointer into the program is kept as its address in the file, with these bits set. No valid
// pointer has them.
#define RK_VALUE_IN_IMAGE (UINT64_C(0x8001) << 48)
#define RK_VALUE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

// Addresses are those of the original file. Where `function` is 0 there is no record, and the next
// one may start after this structure.
struct rk_value_record {
	uint64_t function;
	uint64_t site;	     // the last byte of the call, or of the jump that makes a tail call
	uint64_t parameters; // a bit for each one that has a table
	uint64_t calls;
	// Only the running process uses these.
	struct rk_value_record *next, *all_sites;
	uint64_t key, unused;
	struct rk_value_table tables[];
};

_Static_assert(sizeof(struct rk_value_table) % sizeof(struct rk_value_record) == 0,
	       "records start at multiples of their size");
