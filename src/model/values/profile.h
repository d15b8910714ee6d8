// Value tables bound to their binary, which gives functions, parameters and call sites their names.
#pragma once

#include "binary/parameters.h"
#include "model/counts.h"
#include "model/values/runs.h"

struct rk_value_site {
	const struct rk_value_calls *counts;
	uint32_t caller; // RK_NONE if it is outside the binary
	uint64_t address;
	struct rk_position position;
	bool is_tail_call;
	bool is_indirect; // through a pointer
};

struct rk_value_function {
	uint32_t id; // in the binary
	rk_parameters parameters;
	const struct rk_parameter **profiled; // [stream]
	const struct rk_value_calls *counts;
	RK_VEC(struct rk_value_site) sites; // by falling calls
};

struct rk_value_profile {
	const struct rk_binary *binary;
	uint32_t sample;			    // 1 if every call was counted
	uint32_t options;			    // RK_VALUES_FULL_POINTERS and so on
	RK_VEC(struct rk_value_function) functions; // those that ran, by falling calls
	uint32_t num_runs;			    // the files that were added up
	// [function] of the blocks, scaled up if they are a sample. NULL if the files have none.
	struct rk_counts **counts;
	double instructions; // that those counts stand for
};

// Whether a parameter of this type is profiled, where it can be located.
static inline bool rk_values_want(uint32_t options, const struct rk_type *type)
{
	return type->kind == RK_TYPE_FLOAT ? options & RK_VALUES_FLOATS
					   : type->kind != RK_TYPE_OTHER;
}

// The runs must be finished, and outlast the profile.
RK_CHECKED struct rk_error *rk_value_profile_bind(struct rk_arena *arena, struct rk_binary *binary,
						  const struct rk_value_runs *runs,
						  struct rk_value_profile *out);
