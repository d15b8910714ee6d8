// The rules that an unwind entry gives for each address, and entries for moved code.
#pragma once

#include "arch/x86_64/assembly.h"
#include "arch/x86_64/encoding.h"
#include "base/bytes.h"
#include "binary/unwind.h"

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
