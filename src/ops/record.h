// The files that `record` writes.
#pragma once

#include "ops/write.h"
#include "record/record.h"

struct rk_record_outputs {
	const char *path; // a folder if there are several modules
	rk_names modules; // none stands for the one that does the work
	struct rk_build build;
	struct rk_writing to; // with a format, and without a stream
	// Is told of each file that will be written, before anything is.
	void (*claim)(void *context, const char *path);
	void *context;
	const char **paths; // [subject]; the plan sets them
};

// Fills in the subjects of `options`. What can be seen to be wrong fails now, before a long run.
RK_CHECKED struct rk_error *rk_record_plan(struct rk_record_outputs *outputs,
					   struct rk_record_options *options);
// If a format cannot be made, the counts are kept as fdata, or by address if they have no
// symbols, and the error says where.
RK_CHECKED struct rk_error *rk_record_write(const struct rk_record_outputs *outputs,
					    struct rk_recording *recording);

// Warns of work that the recording missed.
void rk_warn_of_gaps(struct rk_pool *pool, const struct rk_recording *r);
