// What BOLT would keep of the old profile if it were given the new build with no carry.
#pragma once

#include "carry/carry.h"

// Sets `weight[f]`, for each function of the snapshot, to its weight that BOLT would accept.
RK_CHECKED struct rk_error *rk_carry_as_is(struct rk_carry *carry, double *weight);
