// Works out what there is to show of a profile of any kind.
#pragma once

#include "model/counted/read.h"
#include "model/digest.h"
#include "ops/values.h"

struct rk_show_job {
	rk_names paths;
	struct rk_build build; // it need not be given for one profile with symbols
	const char *function;  // list only those that answer to this name; may be NULL
	uint32_t most;	       // functions or paths
	uint32_t most_values; // functions and candidates on a page, and in the JSON of value tables
	struct rk_study_options study;
	bool wants_page;
	bool wants_tables; // of how invariance is spread over all parameters
	bool wants_values; // a flag was given that only value tables take
};

// It lives in the pool, and points to the job.
struct rk_showing {
	const struct rk_show_job *job;
	const char *format;
	struct rk_profile profile;
	struct rk_binary binary;
	// Value tables have these, and other profiles the rest.
	struct rk_studied_values values;
	struct rk_source_file *files;

	struct rk_digest digest;
	rk_ids listed;			   // indices into the digest's functions
	bool detailed;			   // with each one's records, blocks or lines
	struct rk_counted_profile counted; // all zeros unless every input is a count file

	// A product has none of that, but a showing for each module with counts, the busiest first.
	RK_VEC(struct rk_showing *) modules;
	const char *name; // of a module
	rk_names outside; // modules that ran and are not in the product
	double total;	  // of the modules' digests
};

// Close `out` after a failure too.
RK_CHECKED struct rk_error *rk_show(struct rk_pool *pool, const struct rk_show_job *job,
				    struct rk_showing *out);
void rk_showing_close(struct rk_showing *showing);
