// From records to counts on a binary's blocks. Plain samples become edge counts by inference.
#pragma once

#include "binary/binary.h"
#include "model/flow.h"

// The records must have been placed. Fails if they fit the binary less than `min_fit_percent`.
RK_CHECKED struct rk_error *rk_flow_from_records(struct rk_binary *binary,
						 const struct rk_records *records,
						 double min_fit_percent, struct rk_flow *out);
