// Unwind tables: the entries of .eh_frame, the rules that they give for each address, and entries
// for moved code.
#pragma once

#include "arch/x86_64/assembly.h"
#include "arch/x86_64/encoding.h"
#include "base/bytes.h"
#include "binary/elf.h"

struct rk_personality {
	uint64_t address; // 0: there is none
	bool indirect;
};

struct rk_unwind_common {
	struct rk_str program;
	uint64_t code_unit;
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
	rk_keys starts;
	rk_keys relative; // offset and size of each pointer that is relative to itself
};

RK_CHECKED struct rk_error *rk_unwind_read(struct rk_arena *arena, struct rk_str bytes,
					   uint64_t address, struct rk_unwind_table *out);
// The last entry that starts before `end`, if it reaches past `start`. Else NULL.
const struct rk_unwind_entry *rk_unwind_find(const struct rk_unwind_table *table, uint64_t start,
					     uint64_t end);

// Where a register's value in the caller is.
struct rk_unwind_rule {
	const char *expression; // `value` is then its size
	int64_t value;
	uint32_t opcode; // the DW_CFA_ instruction that says so; 0 if it has not changed
};

struct rk_unwind_row {
	uint64_t address;
	struct rk_str base_expression; // if it is empty, the next two hold
	uint64_t base_register;
	int64_t base_offset;
	uint64_t arguments; // bytes that were pushed for a call
	struct rk_unwind_rule rules[RK_DWARF_COLUMNS];
};

typedef RK_VEC(struct rk_unwind_row) rk_unwind_rows;

// False if the entry says something that we cannot say again. There is at least one row.
bool rk_unwind_run(struct rk_arena *arena, const struct rk_unwind_entry *entry,
		   rk_unwind_rows *out);

// The rows of all parts of a function, by address.
void rk_unwind_sort(rk_unwind_rows *rows);
// The program that gives each place in the fragment the rules of the code that it stands for.
struct rk_str rk_unwind_translate(struct rk_arena *arena, const rk_unwind_rows *rows,
				  const struct rk_fragment *fragment);

struct rk_unwind_index {
	uint64_t start, entry;
};

// A new .eh_frame, which will be at `address`.
struct rk_unwind_writer {
	struct rk_bytes out;
	uint64_t address;
	struct rk_map commons; // offsets, by personality
	RK_VEC(struct rk_unwind_index) index;
};

// `shift` is how far the code that the table describes is from the addresses in it.
void rk_unwind_copy(struct rk_unwind_writer *writer, const struct rk_unwind_table *table,
		    uint64_t shift);
// The entry's program is one from rk_unwind_translate. Of its common part, only the personality
// counts.
void rk_unwind_add(struct rk_unwind_writer *writer, const struct rk_unwind_entry *entry);
// Ends the table, and returns the .eh_frame_hdr that goes with it at `address`.
struct rk_str rk_unwind_finish(struct rk_unwind_writer *writer, uint64_t address);
