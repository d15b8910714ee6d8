// What is known of a value without running the program, and of a comparison of two.
#pragma once

#include "arch/lifted.h"

// The low `size` bytes are `symbol` + `offset`. A symbol stands for one unknown number, and is a
// hash of how that came about, so that the same computation gives the same symbol.
struct rk_known {
	uint64_t symbol; // 0 for a constant
	uint64_t offset;
	uint32_t size;
	uint32_t origin; // of a constant: the instruction that brought it in, or RK_NONE
};

static inline uint64_t rk_low_bytes(uint64_t value, uint32_t size)
{
	return size >= sizeof(value) ? value : value & ((UINT64_C(1) << 8 * size) - 1);
}

static inline int64_t rk_signed_bytes(uint64_t value, uint32_t size)
{
	uint64_t sign = UINT64_C(1) << (8 * RK_MIN(size, sizeof(value)) - 1);
	return (int64_t)((rk_low_bytes(value, size) ^ sign) - sign);
}

static inline struct rk_known rk_known_constant(uint64_t value, uint32_t size)
{
	return (struct rk_known){0, rk_low_bytes(value, size), size, RK_NONE};
}

// An rk_known of all zeros is no constant.
static inline bool rk_is_constant(const struct rk_known *known)
{
	return !known->symbol && known->size;
}

static inline bool rk_known_same(const struct rk_known *a, const struct rk_known *b)
{
	return a->symbol == b->symbol && a->offset == b->offset && a->size == b->size;
}

// Of a constant of 4 or 8 bytes.
static inline double rk_known_float(const struct rk_known *known)
{
	float narrow;
	double wide;
	memcpy(&narrow, &known->offset, sizeof(narrow));
	memcpy(&wide, &known->offset, sizeof(wide));
	return known->size == sizeof(narrow) ? narrow : wide;
}

enum rk_compared_kind {
	RK_COMPARED_NOTHING,
	RK_COMPARED_INTEGERS,
	RK_COMPARED_RESULT, // with 0, and a carry may have been lost
	RK_COMPARED_FLOATS,
};

// What the flags hold. Both sides have one size.
struct rk_compared {
	enum rk_compared_kind kind;
	struct rk_known a, b;
};
