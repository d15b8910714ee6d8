// Combines estimates of one count. Their confidences are weights here, and may be of any size.
#pragma once

#include "model/counts.h"

// The weighted median, with the weight that it would take to move it down or up: agreeing estimates
// add to that, and the others take from it. Sorts `estimates`.
struct rk_estimate rk_median(struct rk_estimate *estimates, uint32_t count);
