// What tuning must know of the processor that we are compiled for.
#pragma once

#include "base/str.h"

// Whether a compiler flag can turn on fused multiply-add, which rounds once in place of twice.
bool rk_flag_may_fuse(struct rk_str flag);
// Whether it selects registers that are wider than their values, so that spills change results.
bool rk_flag_widens_floats(struct rk_str flag);
// Whether it chooses the instruction set or the processor, and both compilers know it.
bool rk_flag_selects_target(struct rk_str flag);
// This machine's, such as "AMD EPYC (family 26, model 2)".
const char *rk_processor_name(struct rk_arena *arena);
