// cmocka, and random numbers that are the same on every run.
#pragma once

#include "base/base.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// A number from 0 to `limit` - 1.
static inline uint32_t random_below(uint32_t limit)
{
	static uint64_t draws;
	return (uint32_t)(rk_mix(rk_mix(0, ++draws), 1) % limit);
}

#define TEST(name) static void name(__attribute__((unused)) void **state)
