// Makes a recorded profile conserve flow. Exact counts have gaps around exceptions, longjmp and
// split functions; sampled ones have them everywhere.
#pragma once

#include "profile/flow.h"

// Functions whose counts are consistent keep them.
void rk_repair(struct rk_flow *flow);
