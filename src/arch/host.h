// The machine that rekindle itself is built for. Code that runs inside the user's program, or that
// times the processor, exists only for x86-64.
#pragma once

#include "base/error.h"

#include <elf.h>

#ifdef __x86_64__
#define RK_HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define RK_HOST_MACHINE EM_AARCH64
#else
#error "rekindle runs only on x86-64 and AArch64"
#endif

// `what` is a subject with its verb, such as "bursts work". `instead` says what to do without it.
RK_CHECKED static inline struct rk_error *rk_host_require_x86_64(const char *what,
								 const char *instead)
{
	return RK_HOST_MACHINE == EM_X86_64
		       ? NULL
		       : rk_error_new("this machine is AArch64, and %s only on x86-64; %s", what,
				      instead);
}
