// From counts on a binary's blocks to counts on its source lines.
#pragma once

#include "model/flow.h"
#include "model/lines/profile.h"

// The binary must be open with its debug information. The format says which compiler it is for.
RK_CHECKED struct rk_error *rk_flow_lines(struct rk_arena *arena, const struct rk_flow *flow,
					  enum rk_lines_format format, struct rk_line_profile *out);
// The same, but for gcc too with the targets of direct calls. It is not for writing.
RK_CHECKED struct rk_error *rk_flow_lines_with_calls(struct rk_arena *arena,
						     const struct rk_flow *flow,
						     enum rk_lines_format format,
						     struct rk_line_profile *out);
// The gcc that compiled the profile's functions in that binary.
RK_CHECKED struct rk_error *rk_lines_builder(struct rk_program *program,
					     const struct rk_line_profile *profile,
					     enum rk_gcc *out);
// What compiled the functions that ran.
RK_CHECKED struct rk_error *rk_flow_builder(const struct rk_flow *flow, struct rk_builder *out);
