#include "binary/line_table.h"

#include <dwarf.h>
#include <inttypes.h>

struct header {
	struct rk_cursor cursor;
	const struct rk_line_sections *sections;
	size_t offset_size;
};

struct value {
	uint64_t number;
	struct rk_str bytes; // of a string, they are followed by a NUL
	bool is_string;
};

static struct value string_in(struct header *h, struct rk_str section)
{
	struct rk_cursor at =
		rk_cursor(rk_str_skip(section, rk_cursor_uint(&h->cursor, h->offset_size)));
	const char *text = rk_cursor_string(&at);
	if (at.failed)
		rk_cursor_fail(&h->cursor);
	return (struct value){.bytes = rk_str(text), .is_string = true};
}

static struct value read_value(struct header *h, uint64_t form)
{
	struct rk_cursor *c = &h->cursor;
	switch (form) {
	case DW_FORM_string:
		return (struct value){.bytes = rk_str(rk_cursor_string(c)), .is_string = true};
	case DW_FORM_line_strp:
		return string_in(h, h->sections->line_strings);
	case DW_FORM_strp:
		return string_in(h, h->sections->strings);
	case DW_FORM_udata:
		return (struct value){.number = rk_cursor_uleb(c)};
	case DW_FORM_data1:
		return (struct value){.number = rk_cursor_uint(c, 1)};
	case DW_FORM_data2:
		return (struct value){.number = rk_cursor_uint(c, 2)};
	case DW_FORM_data4:
		return (struct value){.number = rk_cursor_uint(c, 4)};
	case DW_FORM_data8:
		return (struct value){.number = rk_cursor_uint(c, 8)};
	case DW_FORM_data16:
		return (struct value){.bytes = rk_cursor_bytes(c, 16)};
	case DW_FORM_block:
		return (struct value){.bytes = rk_cursor_bytes(c, rk_cursor_uleb(c))};
	default:
		rk_cursor_fail(c);
		return (struct value){0};
	}
}

static const char *directory_name(const rk_line_files *directories, uint64_t index)
{
	return index < directories->len && directories->data[index].name
		       ? directories->data[index].name
		       : "";
}

// Version 5 describes directories and files alike: a list of columns, then the rows.
static rk_line_files read_described(struct rk_arena *arena, struct header *h,
				    const rk_line_files *directories)
{
	uint64_t content[UINT8_MAX], form[UINT8_MAX];
	uint8_t columns = rk_cursor_u8(&h->cursor);
	for (unsigned i = 0; i < columns; i++) {
		content[i] = rk_cursor_uleb(&h->cursor);
		form[i] = rk_cursor_uleb(&h->cursor);
	}
	rk_line_files entries = {0};
	for (uint64_t rows = rk_cursor_uleb(&h->cursor); rows && columns && !h->cursor.failed;
	     rows--) {
		struct rk_line_file entry = {.directory = ""};
		for (unsigned i = 0; i < columns; i++) {
			struct value value = read_value(h, form[i]);
			if (content[i] == DW_LNCT_path && value.is_string)
				entry.name = value.bytes.data;
			else if (content[i] == DW_LNCT_directory_index)
				// Directory 0 is the unit's own, which the caller resolves against.
				entry.directory =
					value.number ? directory_name(directories, value.number)
						     : "";
			else if (content[i] == DW_LNCT_MD5 && value.bytes.len == 16)
				entry.md5 = value.bytes;
		}
		rk_push(arena, &entries, entry);
	}
	return entries;
}

// Before version 5 both lists count from 1 and end at an empty name.
static rk_line_files read_listed(struct rk_arena *arena, struct header *h,
				 const rk_line_files *directories)
{
	rk_line_files entries = {0};
	rk_push(arena, &entries, (struct rk_line_file){0});
	for (const char *name; *(name = rk_cursor_string(&h->cursor));) {
		struct rk_line_file entry = {.name = name};
		if (directories->len) {
			entry.directory = directory_name(directories, rk_cursor_uleb(&h->cursor));
			rk_cursor_uleb(&h->cursor);
			rk_cursor_uleb(&h->cursor);
		}
		rk_push(arena, &entries, entry);
	}
	return entries;
}

struct rk_error *rk_line_table_open(struct rk_arena *arena, const struct rk_line_sections *sections,
				    uint64_t offset, struct rk_line_table *out,
				    rk_line_files *files)
{
	struct rk_cursor section = rk_cursor(rk_str_skip(sections->lines, offset));
	struct header h = {.sections = sections, .offset_size = 4};
	uint64_t length = rk_cursor_uint(&section, 4);
	if (length == UINT32_MAX) {
		h.offset_size = 8;
		length = rk_cursor_uint(&section, 8);
	}
	struct rk_cursor table = rk_cursor(rk_cursor_bytes(&section, length));
	uint64_t version = rk_cursor_uint(&table, 2);
	if (!table.failed && (version < 2 || version > 5))
		return rk_error_new("line table at 0x%" PRIx64 ": unknown version %" PRIu64
				    "; build with DWARF 4 or 5",
				    offset, version);
	rk_cursor_bytes(&table, version == 5 ? 2 : 0);
	h.cursor = rk_cursor(rk_cursor_bytes(&table, rk_cursor_uint(&table, h.offset_size)));
	out->program = rk_cursor_bytes(&table, rk_cursor_left(&table));
	out->step = rk_cursor_u8(&h.cursor);
	rk_cursor_bytes(&h.cursor, version >= 4 ? 2 : 1);
	out->line_base = (int8_t)rk_cursor_u8(&h.cursor);
	out->line_range = rk_cursor_u8(&h.cursor);
	out->opcode_base = rk_cursor_u8(&h.cursor);
	out->operand_counts = rk_cursor_bytes(&h.cursor, out->opcode_base - 1U);
	__auto_type read_entries = version == 5 ? read_described : read_listed;
	rk_line_files directories = read_entries(arena, &h, &(rk_line_files){0});
	*files = read_entries(arena, &h, &directories);
	if (h.cursor.failed || !out->line_range)
		return rk_error_new("line table at 0x%" PRIx64 ": damaged header", offset);
	return NULL;
}

// Both return whether the operation completes a row.
static bool run_extended(struct rk_cursor *c, struct rk_line_row *row)
{
	struct rk_cursor operation = rk_cursor(rk_cursor_bytes(c, rk_cursor_uleb(c)));
	uint8_t opcode = rk_cursor_u8(&operation);
	if (opcode == DW_LNE_set_address)
		row->address = rk_cursor_uint(&operation, rk_cursor_left(&operation));
	else if (opcode == DW_LNE_set_discriminator)
		row->discriminator = (uint32_t)rk_cursor_uleb(&operation);
	row->ends_sequence = opcode == DW_LNE_end_sequence;
	return row->ends_sequence;
}

static bool run_standard(const struct rk_line_table *table, struct rk_cursor *c, uint8_t opcode,
			 struct rk_line_row *row)
{
	switch (opcode) {
	case DW_LNS_copy:
		return true;
	case DW_LNS_advance_pc:
		row->address += table->step * rk_cursor_uleb(c);
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)rk_cursor_sleb(c);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)rk_cursor_uleb(c);
		break;
	case DW_LNS_set_column:
		row->column = (uint32_t)rk_cursor_uleb(c);
		break;
	case DW_LNS_const_add_pc:
		row->address += table->step *
				(uint64_t)((UINT8_MAX - table->opcode_base) / table->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += rk_cursor_uint(c, 2);
		break;
	default:
		for (uint8_t operands = (uint8_t)table->operand_counts.data[opcode - 1]; operands;
		     operands--)
			rk_cursor_uleb(c);
	}
	return false;
}

bool rk_line_table_next(const struct rk_line_table *table, struct rk_line_row *row)
{
	if (row->ends_sequence)
		*row = (struct rk_line_row){.next = row->next, .file = 1, .line = 1};
	row->discriminator = 0;
	struct rk_cursor c = rk_cursor(rk_str_skip(table->program, row->next));
	bool complete = false;
	while (!complete && rk_cursor_left(&c)) {
		uint8_t opcode = rk_cursor_u8(&c);
		if (opcode >= table->opcode_base) {
			unsigned special = (unsigned)opcode - table->opcode_base;
			row->address += (uint64_t)table->step * (special / table->line_range);
			row->line += (uint32_t)table->line_base + special % table->line_range;
			complete = true;
		} else {
			complete = opcode ? run_standard(table, &c, opcode, row)
					  : run_extended(&c, row);
		}
	}
	if (!c.failed)
		row->next = table->program.len - rk_cursor_left(&c);
	return complete;
}
