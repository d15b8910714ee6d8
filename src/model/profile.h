// A profile of any kind. formats/open.h reads one, and ops/write.h turns it into another kind.
#pragma once

#include "model/lines/profile.h"
#include "model/notes/counters.h"
#include "model/order.h"
#include "model/product.h"
#include "model/values/runs.h"

enum rk_model {
	RK_MODEL_RECORDS,  // branches or samples, by symbol or address
	RK_MODEL_FLOW,	   // counts on the blocks of a program that is open
	RK_MODEL_SNAPSHOT, // those, with the code and source lines that ran
	RK_MODEL_LINES,	   // counts by source line, for a compiler
	RK_MODEL_COUNTERS, // of a build that a compiler instrumented
	RK_MODEL_FUNCTION_ORDER,
	RK_MODEL_BLOCK_ORDER,
	RK_MODEL_VALUES, // of parameters
};

// The model says which member holds the profile. All zeros is an empty one of records.
struct rk_profile {
	const char *path;		     // for messages
	const struct rk_file_format *format; // that it was read from, or NULL
	enum rk_model model;
	struct rk_arena arena;
	struct rk_records records;
	struct rk_flow flow;
	struct rk_snapshot snapshot;
	rk_product_modules modules; // of a product's pack, in place of the snapshot
	struct rk_line_profile lines;
	struct rk_counter_profile counters;
	struct rk_order order;
	// Value tables stay as their count file has them until they are added up.
	const struct rk_counted *value_file;
	struct rk_value_runs values;
};

static inline bool rk_profile_is_order(const struct rk_profile *profile)
{
	return profile->model == RK_MODEL_FUNCTION_ORDER || profile->model == RK_MODEL_BLOCK_ORDER;
}

// Those of an instrumented profile, or of a flow or a pack that was made of one. Otherwise NULL.
static inline const struct rk_counter_profile *rk_profile_counters(const struct rk_profile *profile)
{
	return profile->model == RK_MODEL_COUNTERS   ? &profile->counters
	       : profile->model == RK_MODEL_FLOW     ? profile->flow.counters
	       : profile->model == RK_MODEL_SNAPSHOT ? profile->snapshot.counters
						     : NULL;
}

static inline void rk_profile_close(struct rk_profile *profile)
{
	rk_value_runs_close(&profile->values);
	rk_arena_deinit(&profile->arena);
}
