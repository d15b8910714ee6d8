// The entries of .eh_frame, and the encoded pointers that exception tables use too.
#pragma once

#include "base/cursor.h"
#include "binary/elf.h"
#include "binary/symbols.h"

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

struct rk_personality {
	uint64_t address; // 0: there is none
	bool indirect;
};

struct rk_unwind_common {
	struct rk_str program;
	uint64_t code_unit, return_column;
	int64_t data_unit;
	struct rk_personality personality;
	uint8_t start_encoding, table_encoding;
	bool augmented;
	bool ordinary; // not that of a signal's frame, nor with anything else that we do not know
};

struct rk_unwind_entry {
	uint64_t start, size;
	uint64_t exception_table; // or 0
	uint32_t offset;	  // in the section
	struct rk_unwind_common common;
	struct rk_str program;
};

struct rk_unwind_table {
	struct rk_str bytes; // up to the mark at the end
	uint64_t address;
	RK_VEC(struct rk_unwind_entry) entries; // by start
	rk_keys relative; // offset and size of each pointer that is relative to itself
};

RK_CHECKED struct rk_error *rk_unwind_read(struct rk_arena *arena, struct rk_str bytes,
					   uint64_t address, struct rk_unwind_table *out);
// The last entry that starts before `end`, if it reaches past `start`. Else NULL.
const struct rk_unwind_entry *rk_unwind_find(const struct rk_unwind_table *table, uint64_t start,
					     uint64_t end);

// Sets each function's `exception_table`, and passes over entries that it cannot read.
void rk_unwind_index_functions(const struct rk_elf *elf, struct rk_symbols *symbols);
