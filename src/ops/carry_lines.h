// Gets a compiler's profile, its hints and both builds ready for the engine that carries by lines.
#pragma once

#include "carry/lines/carry.h"
#include "ops/carry_job.h"

// `given` is the first profile, and becomes the sum of all in lines. If that is one from BOLT or
// perf, `format` tells for which compiler.
RK_CHECKED struct rk_error *rk_carry_lines(const struct rk_carry_job *job, struct rk_profile *given,
					   const struct rk_file_format *format,
					   struct rk_lines_carry *out);
