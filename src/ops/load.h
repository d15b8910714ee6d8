// From profile files to counts on a binary.
#pragma once

#include "ops/build.h"
#include "ops/sum.h"

// Reads the files, adds them up and binds them. Fails if one of them fits the binary less than
// `min_fit_percent`. `first` may be NULL, or else is the first, open; it is used up.
RK_CHECKED struct rk_error *rk_flow_load(struct rk_binary *binary, const rk_names *paths,
					 struct rk_profile *first, double min_fit_percent,
					 struct rk_flow *out);
// The same for inputs of which any may be open.
RK_CHECKED struct rk_error *rk_flow_add_up(struct rk_binary *binary, rk_addends inputs,
					   double min_fit_percent, struct rk_flow *out);
// The same for one profile that is open.
RK_CHECKED struct rk_error *rk_flow_of(struct rk_binary *binary, struct rk_profile *profile,
				       double min_fit_percent, struct rk_flow *out);
// Gets a flow ready to be carried, now or from a pack. `build` is what its binary was opened from.
RK_CHECKED struct rk_error *rk_snapshot_of(struct rk_flow *flow, const struct rk_build *build,
					   bool repair, struct rk_snapshot *out);
