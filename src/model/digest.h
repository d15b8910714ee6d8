// What a profile holds, in totals and by function.
#pragma once

#include "model/profile.h"

struct rk_digest_function {
	const char *name; // a symbol
	uint32_t ordinal;
	uint32_t id; // in the snapshot, in the records' pool, an instance or a record
	// Of a snapshot: instructions run, and its hottest block. Otherwise the sum and the largest
	// of the counts that start in it, or that are of its lines and all that it inlines.
	double total;
	uint64_t largest, entries;
};

struct rk_digest {
	// Only one of these four is set.
	const struct rk_counter_profile *counters;
	const struct rk_records *records;
	const struct rk_snapshot *snapshot;
	const struct rk_line_profile *lines;
	struct rk_lines_order order; // of those lines
	const double *weights;	     // [instance]
	double total, mispredicts, memory_total;
	uint64_t largest;
	uint64_t num_blocks, num_hot_blocks;	     // of a snapshot's functions that ran
	RK_VEC(struct rk_digest_function) functions; // the hottest first
};

struct rk_digest rk_digest_records(struct rk_arena *arena, const struct rk_records *records);
struct rk_digest rk_digest_snapshot(struct rk_arena *arena, const struct rk_snapshot *snapshot);
struct rk_digest rk_digest_line_profile(struct rk_arena *arena,
					const struct rk_line_profile *lines);

// Counters do not say how often a function was entered.
struct rk_digest rk_digest_counters(struct rk_arena *arena,
				    const struct rk_counter_profile *counters);

struct rk_line_count {
	uint32_t file, line;
	uint64_t count;
};

typedef RK_VEC(struct rk_line_count) rk_line_counts;

// How often each source line of a function ran: as often as its hottest instruction, summed over
// the line's inlined copies. The function's own file is first.
rk_line_counts rk_digest_lines(struct rk_arena *arena, const struct rk_old_function *function);
