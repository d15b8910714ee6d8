// From profile files to counts on a binary.
#pragma once

#include "profile/flow.h"

// Reads the files, adds them up and binds them. Fails if one of them fits the binary less than
// `min_fit_percent`.
RK_CHECKED struct rk_error *rk_flow_load(struct rk_binary *binary, const char *const *paths,
					 uint32_t num_paths, double min_fit_percent,
					 struct rk_flow *out);
