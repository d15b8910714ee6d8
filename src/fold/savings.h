// Works out what a compiler could fold if it knew a candidate's value, and how much work that is.
#pragma once

#include "model/values/study.h"

// Fills in each candidate's folds, savings and constant calls, and puts those that save most first.
// The binary is the profile's.
RK_CHECKED struct rk_error *rk_rank_candidates(struct rk_arena *arena, struct rk_binary *binary,
					       const struct rk_value_profile *profile,
					       struct rk_value_study *study);
