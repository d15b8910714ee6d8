// Adds up profile files, one at a time on each thread. Memory grows with the number of different
// records, not with that of files.
#pragma once

#include "binary/binary.h"
#include "model/records.h"

struct rk_merge_input {
	const char *path;
	uint64_t weight;
	bool required;	     // it is never left out, since the sum will replace it
	const char *failure; // set if the input was left out
};

// Turns the file at `path` into records in `arena`.
typedef struct rk_error *rk_merge_reader(void *context, struct rk_arena *arena, const char *path,
					 struct rk_records *out);

struct rk_merge {
	struct rk_merge_input *inputs;
	uint32_t num_inputs;
	bool skip_bad; // inputs that cannot be read; those of another kind always fail the merge
	// If there is one, each input is placed on it and must fit.
	struct rk_binary *binary;
	double min_fit_percent;
	// NULL reads profiles as they are. Another is called from one thread, and may use the pool.
	rk_merge_reader *read;
	void *context;
};

// The sum is sorted. There must be an input.
RK_CHECKED struct rk_error *rk_merge_run(struct rk_arena *arena, struct rk_pool *pool,
					 struct rk_merge *merge, struct rk_records *out);
