// pprof's protocol buffers. They are read as plain samples, and written from a flow.
#pragma once

#include "formats/format.h"

// The measure under which we write how often each instruction ran.
#define RK_PPROF_INSTRUCTIONS "instructions"

RK_CHECKED struct rk_error *rk_pprof_write(const struct rk_writing *to,
					   const struct rk_profile *profile);
