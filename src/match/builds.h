// Runs the stages of matching: functions, lines, links and their scales.
#pragma once

#include "match/match.h"

// Everything lives in the pool of the new program.
RK_CHECKED struct rk_error *rk_match_builds(const struct rk_snapshot *old, struct rk_program *new,
					    const struct rk_tree *new_sources,
					    const struct rk_match_options *options,
					    struct rk_match *out);
// Loads new functions that turned out to be called, and lends them the shape of old code where
// there is any.
RK_CHECKED struct rk_error *rk_match_adopt(struct rk_match *match, const uint32_t *functions,
					   uint32_t count);
