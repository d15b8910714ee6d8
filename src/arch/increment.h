// Counting in memory that one thread owns, on the processor that we are compiled for.
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/increment.h"
#else
#include <stdint.h>

// No runtime counts here, so no signal handler can come between a load and its store.
static inline uint64_t rk_add_own(uint64_t *counter, uint64_t amount)
{
	return (*counter += amount) - amount;
}

static inline void rk_raise_own(uint64_t *counter, uint64_t amount)
{
	*counter += amount;
}

static inline void rk_mask_own(uint64_t *counter, uint64_t mask)
{
	*counter &= mask;
}
#endif
