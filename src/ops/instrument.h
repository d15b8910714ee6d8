// Opens what `instrument` works on.
#pragma once

#include "instrument/instrument.h"
#include "ops/build.h"

#include <regex.h>

struct rk_instrument_choice {
	const char *text; // of the pattern; NULL chooses every function
	const regex_t *pattern;
	rk_names profiles; // that say where counters cost least; there may be none
};

// Sets the job's binary, functions and profile. Close `binary` after a failure too.
RK_CHECKED struct rk_error *rk_instrument_prepare(struct rk_pool *pool,
						  const struct rk_build *build,
						  const struct rk_instrument_choice *choice,
						  struct rk_binary *binary,
						  struct rk_instrumenting *job);
