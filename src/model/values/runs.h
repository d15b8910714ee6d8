// Adds up the count files of several runs with value tables.
#pragma once

#include "model/counted/file.h"
#include "model/values/counts.h"

// All zeros is the sum of none.
struct rk_value_runs {
	struct rk_arena arena;
	const char *first;		 // the path of the first file
	struct rk_counted_header header; // and its header
	rk_value_counts counts;
	uint32_t summed;   // how many records the last summing left
	uint32_t num_runs; // files with calls
	// The edges that were counted along with the values. There are none if a file has none, or
	// has its counters in other places.
	struct rk_str plan;
	uint64_t *counters; // [header.num_counters]
};

// Fails unless the file was counted as those so far were.
RK_CHECKED struct rk_error *rk_value_runs_require_alike(const struct rk_value_runs *runs,
							const struct rk_counted *file);
// A bad file leaves the sum as it was.
RK_CHECKED struct rk_error *rk_value_runs_add(struct rk_value_runs *runs,
					      const struct rk_counted *file, uint64_t weight);
// Sums the counts. Fails if no call was counted.
RK_CHECKED struct rk_error *rk_value_runs_finish(struct rk_value_runs *runs);
// The edges alone, as a file that points into the runs and to `chunk`.
struct rk_counted rk_value_runs_edges(const struct rk_value_runs *runs,
				      struct rk_counted_chunk *chunk);
// Writes finished runs as one count file.
void rk_value_runs_write(FILE *stream, const struct rk_value_runs *runs);
void rk_value_runs_close(struct rk_value_runs *runs);
