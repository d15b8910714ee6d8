// The last step of a carry onto a compiler's notes: from the new graphs' counts to their counters.
#pragma once

#include "carry/carry.h"

// Sets the `counters` of the carry's flow. It fails, as the compiler would later, if the counters
// of a function do not solve.
RK_CHECKED struct rk_error *rk_carry_counters(struct rk_carry *carry);
// Sets `weight[f]`, for each function of the snapshot, to its weight if the compiler would use its
// old record and find the counters in their old places.
void rk_counters_as_is(const struct rk_carry *carry, double *weight);
