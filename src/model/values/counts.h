// Value tables as files hold them: by address, and without names. They need no binary.
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "model/values/layout.h"

struct rk_value_count {
	uint64_t value, count;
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
};

typedef RK_VEC(struct rk_value_calls) rk_value_counts;

static inline uint32_t rk_value_num_streams(const struct rk_value_calls *calls)
{
	return (uint32_t)__builtin_popcountll(calls->parameters);
}

// Appends the records in `bytes`, with their counts multiplied by `weight`.
RK_CHECKED struct rk_error *rk_value_counts_parse(struct rk_arena *arena, struct rk_str bytes,
						  uint64_t weight, rk_value_counts *counts);
// Adds up the records of each function and site, and sorts them by those. Every value stays, so
// the order of the inputs does not matter.
RK_CHECKED struct rk_error *rk_value_counts_sum(struct rk_arena *arena, rk_value_counts *counts);
// As records again, with the ten most frequent values of each parameter.
struct rk_str rk_value_counts_encode(struct rk_arena *arena, const rk_value_counts *counts);
