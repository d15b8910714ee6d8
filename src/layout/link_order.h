// Where a linker should put the functions that ran.
#pragma once

#include "model/flow.h"
#include "model/order.h"

// Fails if none did. The order points into the binary.
RK_CHECKED struct rk_error *rk_order_functions(struct rk_arena *arena, const struct rk_flow *flow,
					       struct rk_order *out);
