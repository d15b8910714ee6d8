// Moves a compiler's profile onto new sources. The old binary says where each of the profile's
// functions was declared, and the line map where its lines went. A new build is optional.
#pragma once

#include "carry/lines/job.h"

// Fails unless the profile is one of that build.
RK_CHECKED struct rk_error *rk_lines_require_fit(const struct rk_line_profile *profile,
						 const char *path, struct rk_program *program,
						 double min_fit_percent);
// The result lives in the old binary's pool, and points to `profile`.
RK_CHECKED struct rk_error *rk_lines_carry(const struct rk_line_profile *profile,
					   const struct rk_lines_carry_inputs *inputs,
					   struct rk_lines_carry *out);
