// The arrays of a batch loop's task that the library compares before the loop starts.
#pragma once

#include "binary/body.h"

struct rk_co_array; // see co/abi.h
struct rk_footprint;

typedef RK_VEC(struct rk_co_array) rk_co_arrays;

// None if the task writes no results. `settings` is the address of `rk_co_settings`.
rk_co_arrays rk_list_arrays(struct rk_arena *arena, const struct rk_footprint *footprint,
			    uint32_t task, const struct rk_body *body, uint64_t settings);
