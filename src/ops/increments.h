// From a profile of machine code to a compiler's counters. The carry goes onto an instrumented
// build that never ran, and the counters are read off its code.
#pragma once

#include "carry/carry.h"
#include "model/notes/notes.h"
#include "model/notes/tables.h"
#include "ops/carry_job.h"

// Fails unless the binary is instrumented by the compiler that the format is for.
RK_CHECKED struct rk_error *rk_increments_open(const struct rk_binary *binary,
					       const struct rk_file_format *format,
					       struct rk_counter_tables *out);
// Sets the `counters` of the carry's flow.
RK_CHECKED struct rk_error *rk_increments_count(const struct rk_build *new,
						struct rk_counter_tables *tables,
						struct rk_carry *carry);
