// Value tables as files hold them: by address, and without names. They need no binary.
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "model/values/layout.h"

struct rk_value_count {
	uint64_t value, count;
	uint32_t runs; // the files that had it
	double least;  // its lowest share of the calls in one of them
};

// What one parameter was given.
struct rk_value_stream {
	uint64_t changes;
	RK_VEC(struct rk_value_count) top; // by falling count, then by value
};

// The calls of one function, from one site or from all. See struct rk_value_record.
struct rk_value_calls {
	uint64_t function, site, parameters, calls;
	struct rk_value_stream *streams; // one for each bit of `parameters`
	uint32_t runs;			 // the files that had such calls
};

typedef RK_VEC(struct rk_value_calls) rk_value_counts;

static inline uint32_t rk_value_num_streams(const struct rk_value_calls *calls)
{
	return (uint32_t)__builtin_popcountll(calls->parameters);
}

// All zeros if the value is not in the table.
static inline struct rk_value_count rk_value_find(const struct rk_value_stream *stream,
						  uint64_t value)
{
	rk_each (entry, &stream->top)
		if (entry->value == value)
			return *entry;
	return (struct rk_value_count){0};
}

// Appends the records in `bytes`, with their counts multiplied by `weight`.
RK_CHECKED struct rk_error *rk_value_counts_parse(struct rk_arena *arena, struct rk_str bytes,
						  uint64_t weight, rk_value_counts *counts);
// Adds up the records of each function and site, and sorts them by those. Every value stays, so
// the order of the inputs does not matter.
RK_CHECKED struct rk_error *rk_value_counts_sum(struct rk_arena *arena, rk_value_counts *counts);
// Takes summed records as those of one file, so that later sums tell how the files differ.
void rk_value_counts_close_run(rk_value_counts *counts);
// As records again, with the ten most frequent values of each parameter.
struct rk_str rk_value_counts_encode(struct rk_arena *arena, const rk_value_counts *counts);
