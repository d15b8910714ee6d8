// Definitions that every file uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The id of nothing, in every table.
#define RK_NONE UINT32_MAX

// BOLT reads counts as signed 64-bit numbers, so sums stop here.
#define RK_COUNT_MAX ((uint64_t)INT64_MAX)

#define RK_CLEANUP(function) __attribute__((cleanup(function)))
#define RK_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define RK_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define RK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RK_MAX(a, b) ((a) > (b) ? (a) : (b))
// The result that qsort wants: -1, 0 or 1.
#define RK_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t rk_count_add(uint64_t a, uint64_t b)
{
	uint64_t sum;
	return __builtin_add_overflow(a, b, &sum) || sum > RK_COUNT_MAX ? RK_COUNT_MAX : sum;
}

static inline uint64_t rk_count_round(double value)
{
	if (!(value > 0))
		return 0;
	return value >= 0x1p63 ? RK_COUNT_MAX : (uint64_t)(value + 0.5);
}

// 0 up to `low`, 1 from `high`, and a straight line between.
static inline double rk_ramp(double value, double low, double high)
{
	return value <= low ? 0 : value >= high ? 1 : (value - low) / (high - low);
}

static inline uint32_t rk_distance(uint32_t a, uint32_t b)
{
	return a > b ? a - b : b - a;
}

// Folds `value` into `hash`. Stored snapshots hold such hashes, so the formula is fixed.
static inline uint64_t rk_mix(uint64_t hash, uint64_t value)
{
	uint64_t x = (hash * 0x9e3779b97f4a7c15U ^ value) * 0xd6e8feb86659fd93U + 1;
	return x ^ x >> 32;
}
