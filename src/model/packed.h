// A pack as a program of its own, for work that needs only the code that ran.
#pragma once

#include "model/snapshot.h"

// The flow and its program live in the pool, and point into the snapshot.
struct rk_flow rk_packed_flow(struct rk_pool *pool, const struct rk_snapshot *snapshot,
			      const char *path);
