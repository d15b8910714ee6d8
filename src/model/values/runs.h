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
	uint32_t summed; // how many records the last summing left
};

// Reads a file. A bad one leaves the sum as it was. It must belong to `binary`, if there is one.
RK_CHECKED struct rk_error *rk_value_runs_add(struct rk_value_runs *runs,
					      const struct rk_counted *file, uint64_t weight,
					      const struct rk_binary *binary);
// Sums the counts. Fails if no call was counted.
RK_CHECKED struct rk_error *rk_value_runs_finish(struct rk_value_runs *runs);
// Writes finished runs as one count file.
void rk_value_runs_write(FILE *stream, const struct rk_value_runs *runs);
void rk_value_runs_close(struct rk_value_runs *runs);
