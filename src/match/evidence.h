// What the links say about the new functions, once they are scaled.
#pragma once

#include "match/match.h"

// Whether any link gives the new function a count.
bool rk_match_has_counts(const struct rk_match *match, uint32_t new_function);
struct rk_estimate rk_match_entry(const struct rk_match *match, uint32_t new_function);
// The old function whose counts the new one can take as they are, or RK_NONE.
uint32_t rk_match_twin(const struct rk_match *match, uint32_t new_function);
// With `shares_only`, which is quicker, blocks get no estimates.
struct rk_evidence rk_match_evidence(struct rk_arena *arena, const struct rk_match *match,
				     uint32_t new_function, bool shares_only);
// For each old function that ran, the enum rk_basis of each of its blocks.
uint8_t **rk_match_bases(struct rk_arena *arena, const struct rk_match *match);
