// The encoded pointers of unwind and exception tables.
#pragma once

#include "base/cursor.h"

#include <dwarf.h>

// Bytes that know their own address, as pointers relative to themselves need.
struct rk_placed {
	struct rk_cursor cursor;
	uint64_t end_address;
};

static inline struct rk_placed rk_placed(struct rk_str bytes, uint64_t address)
{
	return (struct rk_placed){rk_cursor(bytes), address + bytes.len};
}

static inline uint64_t rk_placed_address(const struct rk_placed *from)
{
	return from->end_address - rk_cursor_left(&from->cursor);
}

uint64_t rk_read_pointer(struct rk_placed *from, uint8_t encoding);
