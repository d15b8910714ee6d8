// Runs the program of an unwind entry, which gives the rules for each address.
#include "rewrite/unwind.h"

enum {
	MAX_REMEMBERED = 1024
};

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
	if (!entry->common.ordinary || entry->common.return_column != RK_DWARF_RETURN_ADDRESS ||
	    !run(&m, entry->common.program))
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
