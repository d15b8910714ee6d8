// Counting in memory that one thread owns. A single instruction cannot be torn by a signal
// handler, and needs no lock.
#pragma once

#include <stdint.h>

// Returns what was there before.
static inline uint64_t rk_add_own(uint64_t *counter, uint64_t amount)
{
	__asm__ volatile("xaddq %0, %1" : "+r"(amount), "+m"(*counter) : : "cc");
	return amount;
}

// The same, and faster, where that is not needed.
static inline void rk_raise_own(uint64_t *counter, uint64_t amount)
{
	__asm__ volatile("addq %1, %0" : "+m"(*counter) : "er"(amount) : "cc");
}

static inline void rk_mask_own(uint64_t *counter, uint64_t mask)
{
	__asm__ volatile("andq %1, %0" : "+m"(*counter) : "r"(mask) : "cc");
}
