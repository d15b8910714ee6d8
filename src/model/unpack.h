// Puts a snapshot's counts back on the build that it was taken of.
#pragma once

#include "model/snapshot.h"

// Whether counts of one body are counts of the other too.
bool rk_same_graph(const struct rk_body *a, const struct rk_body *b);

// Fails for any other build. The flow points into the snapshot.
RK_CHECKED struct rk_error *rk_snapshot_flow(const struct rk_snapshot *snapshot,
					     struct rk_binary *binary, struct rk_flow *out);
