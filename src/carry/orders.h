// Carries Propeller's cluster files and symbol orders. Each entry goes to its function's partner
// and keeps its place. A function with the same code keeps its clusters, and one that changed is
// laid out again. New functions go behind a listed one that calls them.
#pragma once

#include "carry/layout_counts.h"
#include "carry/summary.h"

// An order on its way from the old build to the new one. It lives in the pool of the builds.
struct rk_bound_order {
	enum rk_model model;
	// An order of functions has an entry for each symbol, with only its name.
	struct rk_clusters clusters;
	rk_ids *functions;	  // [entry] the old ones that it applies to
	struct rk_listed *listed; // [old function]
};

// Finds the order's functions in the old build, and makes up counts that agree with it, since
// matching needs some. `profile` must outlast the result.
RK_CHECKED struct rk_error *rk_order_bind(const struct rk_profile *profile,
					  struct rk_binary *binary, double min_fit_percent,
					  struct rk_bound_order *out, struct rk_flow *counts);
// The order for the new build, once those counts have been carried.
RK_CHECKED struct rk_error *rk_order_move(struct rk_arena *arena,
					  const struct rk_bound_order *order,
					  const struct rk_carry *carry, struct rk_order *out,
					  struct rk_summary *summary);
