// A profile as files and profilers give it: counts by symbol and offset, needing no binary.
#pragma once

#include "base/error.h"
#include "base/str.h"

struct rk_location {
	uint64_t offset;
	uint32_t name;	// in the profile's pool
	bool is_symbol; // else the name is a library's, or "[unknown]"
};

// A sample has only `from`.
struct rk_record {
	struct rk_location from, to;
	uint64_t count, mispredicts;
};

typedef RK_VEC(struct rk_record) rk_record_list;

// What locations say. With a binary, rk_records_place turns the next two into the first.
enum rk_placing {
	RK_AT_INSTRUCTIONS,
	// A source is anywhere in its block. The high half of a target's offset, if not zero, moves
	// the target on by that many of BOLT's blocks.
	RK_AT_BLOCKS,
	// No symbols. An offset is one into the named file, or an address if the name is
	// RK_ADDRESS or RK_RUN_TIME_ADDRESS. See modules.h for the names of builds.
	RK_AT_ADDRESSES,
	// The high half of an offset is a block's number, and nothing tells where that block is.
	RK_AT_BLOCK_NUMBERS,
	// There are no records yet, but a count file.
	RK_AT_COUNTERS,
};

#define RK_OUTSIDE "[unknown]"
#define RK_ADDRESS "[address]"		 // as the binary was linked
#define RK_BUILD_PREFIX "[build] "	 // then a build id; as that build was linked
#define RK_RUN_TIME_ADDRESS "[run time]" // as it was loaded

// All zeros is an empty profile of branches.
struct rk_records {
	const char *path; // for messages
	struct rk_strings names;
	rk_record_list list;	// branches, or samples
	rk_record_list runs;	// code that ran straight through; only RK_AT_ADDRESSES has them
	rk_record_list returns; // `to` places where runs were entered from outside their function
	rk_record_list memory;	// from an instruction to the data that it touched
	const struct rk_counted *counted; // the count file that they come from, or NULL
	enum rk_placing placing;
	bool samples;
	bool from_stacks;	// perf's branch stacks, which it may have filtered
	bool several_processes; // so run-time addresses need not agree
	const char *event;	// that was sampled, or NULL
};

// Adds the record's counts to those of the one with the same locations, or appends it. `index`
// starts empty with the list.
void rk_record_tally(struct rk_arena *arena, rk_record_list *list, struct rk_map *index,
		     const struct rk_record *record);

static inline uint64_t rk_count_times(uint64_t count, uint64_t weight)
{
	uint64_t product;
	return __builtin_mul_overflow(count, weight, &product) ? RK_COUNT_MAX
							       : RK_MIN(product, RK_COUNT_MAX);
}

// A sum of profiles, whose size depends only on how many different records it holds. All zeros is
// empty.
struct rk_sum {
	struct rk_records records;
	struct rk_map by_branch, by_access, by_run, by_return;
};

// The first profile gives the sum its kind and path. Counts saturate.
void rk_sum_add(struct rk_arena *arena, struct rk_sum *sum, const struct rk_records *more,
		uint64_t weight);
// Fails unless the two count the same thing in the same way.
RK_CHECKED struct rk_error *rk_records_require_alike(const struct rk_records *a,
						     const struct rk_records *b);
// Fails if only the binary can tell which symbols and offsets are meant.
RK_CHECKED struct rk_error *rk_records_require_offsets(const struct rk_records *records);
// Orders records by name and offset.
void rk_records_sort(struct rk_records *records);
