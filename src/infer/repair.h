// Makes a profile conserve flow.
#pragma once

#include "model/snapshot.h"

// Fills the gaps, and sets `sparse` if there are so many that the counts must be a thin sample.
// Functions that conserve flow are left alone.
void rk_repair(struct rk_flow *flow);
// The same, but a profile that needs smoothing keeps its counts.
void rk_repair_unless_thin(struct rk_flow *flow);
// Whether the counts are samples of single branches, enough of them that smoothing does better than
// repair. A hole or two in the exact profile of a tiny program must not pass for that.
bool rk_needs_smoothing(const struct rk_snapshot *snapshot);
