// BOLT's pre-aggregated text: branches (B), straight runs (F, f, r), both at once (T, R) or
// samples (E, S), by link-time address.
#pragma once

#include "model/records.h"

bool rk_aggregated_detect(struct rk_str text);
RK_CHECKED struct rk_error *rk_aggregated_parse(struct rk_arena *arena, const char *path,
						struct rk_str text, struct rk_records *out);
