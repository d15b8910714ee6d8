#include "binary/pointers.h"
#include "rewrite/unwind.h"

enum {
	MAX_REMEMBERED = 1024
};

struct reader {
	struct rk_arena *arena;
	struct rk_unwind_table *table;
	RK_VEC(struct rk_unwind_common) commons;
	struct rk_map by_offset;
};

static uint64_t read_pointer(struct reader *r, struct rk_placed *from, uint8_t encoding)
{
	uint64_t here = rk_placed_address(from), value = rk_read_pointer(from, encoding),
		 size = rk_placed_address(from) - here;
	if ((encoding & 0x70) > DW_EH_PE_pcrel || (size != 4 && size != 8))
		rk_cursor_fail(&from->cursor);
	else if (value && encoding & DW_EH_PE_pcrel)
		rk_push(r->arena, &r->table->relative,
			rk_pair((uint32_t)(here - r->table->address), (uint32_t)size));
	return value;
}

static struct rk_placed take(struct rk_placed *from, uint64_t size)
{
	uint64_t here = rk_placed_address(from);
	return rk_placed(rk_cursor_bytes(&from->cursor, size), here);
}

static struct rk_str rest(struct rk_cursor *c)
{
	return rk_cursor_bytes(c, rk_cursor_left(c));
}

static bool read_common(struct reader *r, struct rk_placed *from, uint32_t offset)
{
	struct rk_cursor *c = &from->cursor;
	uint8_t version = rk_cursor_u8(c);
	const char *letters = rk_cursor_string(c);
	struct rk_unwind_common common = {.table_encoding = DW_EH_PE_omit,
					  .augmented = *letters == 'z'};
	common.code_unit = rk_cursor_uleb(c);
	common.data_unit = rk_cursor_sleb(c);
	common.ordinary = rk_cursor_uleb(c) == RK_DWARF_RETURN_ADDRESS;
	struct rk_placed data = take(from, common.augmented ? rk_cursor_uleb(c) : 0);
	for (letters += common.augmented; *letters; letters++) {
		if (*letters == 'R') {
			common.start_encoding = rk_cursor_u8(&data.cursor);
		} else if (*letters == 'L') {
			common.table_encoding = rk_cursor_u8(&data.cursor);
		} else if (*letters == 'P') {
			uint8_t encoding = rk_cursor_u8(&data.cursor);
			common.personality = (struct rk_personality){
				read_pointer(r, &data, encoding), encoding & DW_EH_PE_indirect};
		} else {
			common.ordinary = false;
		}
	}
	common.program = rest(c);
	rk_map_add(r->arena, &r->by_offset, offset, r->commons.len);
	rk_push(r->arena, &r->commons, common);
	return (version == 1 || version == 3) && !c->failed && !data.cursor.failed;
}

static bool read_entry(struct reader *r, struct rk_placed *from, uint32_t offset, uint32_t back)
{
	uint32_t common = rk_map_get(&r->by_offset, offset + 4 - back);
	if (common == RK_NONE)
		return false;
	struct rk_unwind_entry entry = {.offset = offset, .common = r->commons.data[common]};
	entry.start = read_pointer(r, from, entry.common.start_encoding);
	entry.size = rk_read_pointer(from, entry.common.start_encoding & 0x0f);
	struct rk_placed data =
		take(from, entry.common.augmented ? rk_cursor_uleb(&from->cursor) : 0);
	if (entry.common.table_encoding != DW_EH_PE_omit)
		entry.exception_table = read_pointer(r, &data, entry.common.table_encoding);
	entry.program = rest(&from->cursor);
	if (entry.start && entry.size)
		rk_push(r->arena, &r->table->entries, entry);
	return !from->cursor.failed && !data.cursor.failed;
}

static int compare_entries(const void *left, const void *right)
{
	const struct rk_unwind_entry *a = left, *b = right;
	return a->start != b->start ? RK_COMPARE(a->start, b->start)
				    : RK_COMPARE(a->offset, b->offset);
}

struct rk_error *rk_unwind_read(struct rk_arena *arena, struct rk_str bytes, uint64_t address,
				struct rk_unwind_table *out)
{
	*out = (struct rk_unwind_table){.address = address, .bytes = rk_str_head(bytes, 0)};
	struct reader r = {.arena = arena, .table = out};
	struct rk_placed all = rk_placed(bytes, address);
	for (uint64_t size; (size = rk_cursor_uint(&all.cursor, 4));) {
		uint32_t offset = (uint32_t)out->bytes.len;
		struct rk_placed record = take(&all, size);
		uint32_t back = (uint32_t)rk_cursor_uint(&record.cursor, 4);
		if (!(back ? read_entry(&r, &record, offset, back)
			   : read_common(&r, &record, offset)))
			return rk_error_new(".eh_frame is damaged, or of a kind that is not "
					    "supported, at offset 0x%x",
					    offset);
		out->bytes.len += size + 4;
	}
	rk_vec_sort(&out->entries, compare_entries);
	rk_each (entry, &out->entries)
		rk_push(arena, &out->starts, entry->start);
	return NULL;
}

const struct rk_unwind_entry *rk_unwind_find(const struct rk_unwind_table *table, uint64_t start,
					     uint64_t end)
{
	uint32_t next = rk_keys_lower_bound(table->starts.data, table->starts.len, end);
	const struct rk_unwind_entry *entry = next ? &table->entries.data[next - 1] : NULL;
	return entry && entry->start + entry->size > start ? entry : NULL;
}

struct machine {
	struct rk_arena *arena;
	const struct rk_unwind_common *common;
	struct rk_cursor in;
	struct rk_unwind_row row, initial;
	rk_unwind_rows remembered, *rows;
};

static int64_t read_offset(struct machine *m, bool is_signed)
{
	return (int64_t)(rk_cursor_leb(&m->in, is_signed) * (uint64_t)m->common->data_unit);
}

static struct rk_str read_expression(struct machine *m)
{
	return rk_cursor_bytes(&m->in, rk_cursor_uleb(&m->in));
}

static void advance(struct machine *m, uint64_t units)
{
	if (!units)
		return;
	rk_push(m->arena, m->rows, m->row);
	m->row.address += units * m->common->code_unit;
}

// Rules are kept in one spelling, so that equal ones compare equal.
static bool set_rule(struct machine *m, uint32_t opcode, uint64_t column)
{
	if (column >= RK_DWARF_COLUMNS)
		return false;
	struct rk_unwind_rule *rule = &m->row.rules[column];
	*rule = (struct rk_unwind_rule){.opcode = opcode};
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		rule->opcode = DW_CFA_offset_extended_sf;
		rule->value = read_offset(m, opcode == rule->opcode);
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		rule->opcode = DW_CFA_val_offset_sf;
		rule->value = read_offset(m, opcode == rule->opcode);
		return true;
	case DW_CFA_register:
		rule->value = (int64_t)rk_cursor_uleb(&m->in);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression: {
		struct rk_str expression = read_expression(m);
		rule->expression = expression.data;
		rule->value = (int64_t)expression.len;
		return true;
	}
	case DW_CFA_restore_extended:
		*rule = m->initial.rules[column];
		return true;
	case DW_CFA_same_value:
		rule->opcode = 0;
		return true;
	default:
		return opcode == DW_CFA_undefined;
	}
}

static void set_base(struct machine *m, uint8_t opcode)
{
	struct rk_unwind_row *row = &m->row;
	if (opcode == DW_CFA_def_cfa_expression)
		row->base_expression = read_expression(m);
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register) {
		row->base_expression = (struct rk_str){0};
		row->base_register = rk_cursor_uleb(&m->in);
	}
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		row->base_offset = (int64_t)rk_cursor_uleb(&m->in);
	if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		row->base_offset = read_offset(m, true);
}

static bool restore_state(struct machine *m)
{
	if (!m->remembered.len)
		return false;
	struct rk_unwind_row row = m->remembered.data[--m->remembered.len];
	row.address = m->row.address;
	row.arguments = m->row.arguments;
	m->row = row;
	return true;
}

static bool step(struct machine *m)
{
	uint8_t opcode = rk_cursor_u8(&m->in), low = opcode & 0x3f;
	switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
	case DW_CFA_advance_loc:
		advance(m, low);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(m, rk_cursor_uint(&m->in, (size_t)1 << (opcode - DW_CFA_advance_loc1)));
		return true;
	case DW_CFA_offset:
		return set_rule(m, DW_CFA_offset_extended, low);
	case DW_CFA_restore:
		return set_rule(m, DW_CFA_restore_extended, low);
	case DW_CFA_nop:
		return true;
	case DW_CFA_remember_state:
		rk_push(m->arena, &m->remembered, m->row);
		return m->remembered.len < MAX_REMEMBERED;
	case DW_CFA_restore_state:
		return restore_state(m);
	case DW_CFA_GNU_args_size:
		m->row.arguments = rk_cursor_uleb(&m->in);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_def_cfa_expression:
		set_base(m, opcode);
		return true;
	default:
		return set_rule(m, opcode, rk_cursor_uleb(&m->in));
	}
}

static bool run(struct machine *m, struct rk_str program)
{
	for (m->in = rk_cursor(program); rk_cursor_left(&m->in);)
		if (!step(m))
			return false;
	return !m->in.failed;
}

bool rk_unwind_run(struct rk_arena *arena, const struct rk_unwind_entry *entry, rk_unwind_rows *out)
{
	struct machine m = {arena, &entry->common, .row.address = entry->start, .rows = out};
	if (!entry->common.ordinary || !run(&m, entry->common.program))
		return false;
	m.initial = m.row;
	if (!run(&m, entry->program))
		return false;
	rk_push(arena, out, m.row);
	// A row for the end of the code would claim the start of what follows.
	while (out->len > 1 && rk_last(out)->address >= entry->start + entry->size &&
	       rk_last(out)[-1].address - entry->start < rk_last(out)->address - entry->start)
		out->len--;
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct rk_unwind_row *a = left, *b = right;
	return RK_COMPARE(a->address, b->address);
}

void rk_unwind_sort(rk_unwind_rows *rows)
{
	rk_vec_sort(rows, compare_rows);
}
