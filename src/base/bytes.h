// Appends numbers and bytes to a buffer.
#pragma once

#include "base/str.h"

struct rk_bytes {
	struct rk_arena *arena;
	RK_VEC(uint8_t) list;
};

static inline void rk_put(struct rk_bytes *out, const void *data, size_t count)
{
	while (out->list.cap - out->list.len < count)
		out->list.data = rk_vec_grow(out->arena, out->list.data, &out->list.cap, 1);
	if (count)
		memcpy(out->list.data + out->list.len, data, count);
	out->list.len += (uint32_t)count;
}

static inline void rk_put_str(struct rk_bytes *out, struct rk_str text)
{
	rk_put(out, text.data, text.len);
}

// The low `size` bytes.
static inline void rk_put_uint(struct rk_bytes *out, uint64_t value, size_t size)
{
	rk_put(out, &value, size);
}

static inline void rk_put_uleb(struct rk_bytes *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		rk_put_uint(out, value | 0x80, 1);
	rk_put_uint(out, value, 1);
}

static inline void rk_put_sleb(struct rk_bytes *out, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		rk_put_uint(out, (uint64_t)value | 0x80, 1);
	rk_put_uint(out, (uint64_t)value & 0x7f, 1);
}

static inline void rk_put_align(struct rk_bytes *out, uint32_t alignment, uint8_t filler)
{
	while (out->list.len % alignment)
		rk_put_uint(out, filler, 1);
}

static inline void rk_put_at(struct rk_bytes *out, uint32_t offset, uint32_t value)
{
	memcpy(out->list.data + offset, &value, sizeof(value));
}

static inline struct rk_str rk_bytes_str(const struct rk_bytes *bytes)
{
	return (struct rk_str){(const char *)bytes->list.data, bytes->list.len};
}
