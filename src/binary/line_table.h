// DWARF line tables, versions 2 to 5. libdw decodes, sorts and keeps a unit's whole table, and
// hides the checksums of files. This reader streams, and can resume at the start of a function.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct rk_line_sections {
	struct rk_str lines, line_strings, strings;
};

struct rk_line_file {
	const char *directory, *name; // NULL name: no file has this number
	struct rk_str md5;	      // empty unless the compiler recorded it
};

typedef RK_VEC(struct rk_line_file) rk_line_files;

struct rk_line_table {
	struct rk_str program, operand_counts;
	uint8_t step, line_range, opcode_base;
	int8_t line_base;
};

// A row, and the place in the program that follows it.
struct rk_line_row {
	uint64_t address;
	size_t next;
	uint32_t file, line, column, discriminator;
	bool ends_sequence;
};

// Lists the files by the numbers that rows use.
RK_CHECKED struct rk_error *rk_line_table_open(struct rk_arena *arena,
					       const struct rk_line_sections *sections,
					       uint64_t offset, struct rk_line_table *out,
					       rk_line_files *files);

// What comes before the first row.
#define RK_LINE_START ((struct rk_line_row){.ends_sequence = true})

// Advances `row`. Returns false at the end of the program, or where it is damaged: then `next` is
// not the program's length.
bool rk_line_table_next(const struct rk_line_table *table, struct rk_line_row *row);
