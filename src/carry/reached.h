// What the old profile says about how functions were reached, beyond their counts.
#pragma once

#include "carry/carry.h"

// Sets `blind` in the demands of functions that the old profiler could not see into, and of those
// that they call.
void rk_mark_blind(struct rk_carry *carry);
// [new function] whether it is known not to have run. That holds only if the profile is exact, the
// function's code was nowhere else, and it is not blind.
const bool *rk_find_never_ran(struct rk_arena *arena, const struct rk_carry *carry);
// [new function] whether its carried counts came from direct calls, so that it cannot be in use
// unless the new build has such calls too.
const bool *rk_find_directly_called(struct rk_arena *arena, const struct rk_carry *carry);
