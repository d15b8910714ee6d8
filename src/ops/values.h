// Adds up value tables, names them, and ranks their candidates.
#pragma once

#include "model/values/study.h"
#include "ops/build.h"
#include "ops/sum.h"

// The study points into the other two, so this must not be moved.
struct rk_studied_values {
	struct rk_profile sum;
	struct rk_value_profile profile;
	struct rk_value_study study;
};

// The binary must be open, with its debug information. `out` must be all zeros; close its sum after
// a failure too.
RK_CHECKED struct rk_error *rk_values_study(struct rk_binary *binary, rk_addends inputs,
					    struct rk_study_options options,
					    struct rk_studied_values *out);
// The binary's files, with the text of those in which something would fold if the build has
// sources. They live in the pool.
RK_CHECKED struct rk_error *rk_values_sources(struct rk_binary *binary,
					      const struct rk_build *build,
					      const struct rk_value_study *study,
					      struct rk_source_file **out);
