// From profile files to counts on a binary.
#pragma once

#include "formats/reader.h"
#include "model/flow.h"

// Reads the files, adds them up and binds them. Plain samples become edge counts by inference.
// Fails if one of them fits the binary less than `min_fit_percent`.
RK_CHECKED struct rk_error *rk_flow_load(struct rk_binary *binary, const char *const *paths,
					 uint32_t num_paths, double min_fit_percent,
					 struct rk_flow *out);
// The same for one open file, which may also be a pack of this very build.
RK_CHECKED struct rk_error *rk_flow_from_file(struct rk_binary *binary,
					      const struct rk_profile_file *file,
					      double min_fit_percent, struct rk_flow *out);
// The same for records that have been placed.
RK_CHECKED struct rk_error *rk_flow_from_records(struct rk_binary *binary,
						 const struct rk_records *records,
						 double min_fit_percent, struct rk_flow *out);
