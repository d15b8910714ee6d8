// Reads untrusted little-endian bytes. A read past the end gives zeros and sets `failed` for good.
#pragma once

#include "base/str.h"

struct rk_cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct rk_cursor rk_cursor(struct rk_str bytes)
{
	const uint8_t *start = (const uint8_t *)(bytes.data ? bytes.data : "");
	return (struct rk_cursor){start, start + bytes.len, false};
}

static inline size_t rk_cursor_left(const struct rk_cursor *c)
{
	return (size_t)(c->end - c->at);
}

static inline void rk_cursor_fail(struct rk_cursor *c)
{
	c->at = c->end;
	c->failed = true;
}

static inline struct rk_str rk_cursor_bytes(struct rk_cursor *c, uint64_t size)
{
	if (size > rk_cursor_left(c)) {
		rk_cursor_fail(c);
		size = 0;
	}
	c->at += size;
	return (struct rk_str){(const char *)c->at - size, size};
}

// An unsigned number of `size` bytes, 8 at most.
static inline uint64_t rk_cursor_uint(struct rk_cursor *c, size_t size)
{
	uint64_t value = 0;
	if (size > sizeof(value) || size > rk_cursor_left(c)) {
		rk_cursor_fail(c);
		return 0;
	}
	memcpy(&value, c->at, size);
	c->at += size;
	return value;
}

// The same, for 1 to 8 bytes that may have a sign.
static inline uint64_t rk_cursor_int(struct rk_cursor *c, size_t size, bool is_signed)
{
	uint64_t sign = (uint64_t)is_signed << (8 * size - 1);
	return (rk_cursor_uint(c, size) ^ sign) - sign;
}

static inline uint8_t rk_cursor_u8(struct rk_cursor *c)
{
	return (uint8_t)rk_cursor_uint(c, 1);
}

static inline uint64_t rk_cursor_leb(struct rk_cursor *c, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = rk_cursor_u8(c);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 && shift < 57
				       ? value | UINT64_MAX << (shift + 7)
				       : value;
	}
	rk_cursor_fail(c);
	return 0;
}

static inline uint64_t rk_cursor_uleb(struct rk_cursor *c)
{
	return rk_cursor_leb(c, false);
}

static inline int64_t rk_cursor_sleb(struct rk_cursor *c)
{
	return (int64_t)rk_cursor_leb(c, true);
}

// A string that ends in NUL.
static inline const char *rk_cursor_string(struct rk_cursor *c)
{
	const char *text = (const char *)c->at;
	rk_cursor_bytes(c, strnlen(text, rk_cursor_left(c)) + 1);
	return c->failed ? "" : text;
}
