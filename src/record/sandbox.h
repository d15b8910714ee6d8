// The seccomp filters that the recorder itself is under, as in a container or a service. The
// program inherits them, and they cannot be read.
#pragma once

#include "base/error.h"

#include <stdint.h>

uint32_t rk_sandbox_filters(void);
// Fails if they kill a process for a call that bursts at that frequency make.
RK_CHECKED struct rk_error *rk_sandbox_check(uint32_t frequency);
