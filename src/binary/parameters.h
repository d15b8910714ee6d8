// A function's parameters: their names and types, and where each is when the function is entered.
#pragma once

#include "binary/binary.h"
#include "binary/locations.h"

struct rk_parameter {
	const char *name; // "#2" for a second one that has none
	const struct rk_type *type;
	struct rk_home home;
	enum rk_absence absence; // RK_ABSENT_COMPUTED for a type of the kind RK_TYPE_OTHER
};

// In the order of the source. A function without debug information has none.
typedef RK_VEC(struct rk_parameter) rk_parameters;

// Fills in `out[i]` for `functions[i]`, in parallel. The results live in the pool.
RK_CHECKED struct rk_error *rk_parameters_load(struct rk_binary *binary, const uint32_t *functions,
					       uint32_t count, rk_parameters *out);
