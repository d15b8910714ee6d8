// New entries count code and data in bytes, and start with no rules at all. Each says what differs
// from one row to the next, so moved code can come in any order.
#include "rewrite/unwind.h"

#include <dwarf.h>

enum {
	NEAR_POINTER = DW_EH_PE_pcrel | DW_EH_PE_sdata4
};

static const struct rk_unwind_row *row_at(const rk_unwind_rows *rows, uint64_t address)
{
	uint32_t low = rk_bisect(row, rows, row->address <= address);
	return &rows->data[low ? low - 1 : 0];
}

static void put_advance(struct rk_bytes *out, uint32_t bytes)
{
	if (bytes >= 0x40) {
		uint32_t shift = bytes > UINT16_MAX ? 2 : bytes > UINT8_MAX;
		rk_put_uint(out, DW_CFA_advance_loc1 + shift, 1);
		rk_put_uint(out, bytes, (size_t)1 << shift);
	} else if (bytes) {
		rk_put_uint(out, DW_CFA_advance_loc | bytes, 1);
	}
}

static void put_rule(struct rk_bytes *out, uint32_t column, const struct rk_unwind_rule *rule)
{
	rk_put_uint(out, rule->opcode ? rule->opcode : DW_CFA_same_value, 1);
	rk_put_uleb(out, column);
	if (rule->opcode == DW_CFA_offset_extended_sf || rule->opcode == DW_CFA_val_offset_sf)
		rk_put_sleb(out, rule->value);
	else if (rule->opcode == DW_CFA_register || rule->expression)
		rk_put_uleb(out, (uint64_t)rule->value);
	if (rule->expression)
		rk_put(out, rule->expression, (size_t)rule->value);
}

static void put_base(struct rk_bytes *out, const struct rk_unwind_row *row, uint32_t stack)
{
	if (row->base_expression.len) {
		rk_put_uint(out, DW_CFA_def_cfa_expression, 1);
		rk_put_uleb(out, row->base_expression.len);
		rk_put(out, row->base_expression.data, row->base_expression.len);
		return;
	}
	rk_put_uint(out, DW_CFA_def_cfa_sf, 1);
	rk_put_uleb(out, row->base_register);
	rk_put_sleb(out, (int64_t)((uint64_t)row->base_offset + stack));
}

static void put_changes(struct rk_bytes *out, const struct rk_unwind_row *old,
			const struct rk_unwind_row *row)
{
	if (row->arguments != old->arguments) {
		rk_put_uint(out, DW_CFA_GNU_args_size, 1);
		rk_put_uleb(out, row->arguments);
	}
	for (uint32_t column = 0; row != old && column < RK_DWARF_COLUMNS; column++) {
		const struct rk_unwind_rule *a = &old->rules[column], *b = &row->rules[column];
		if (a->opcode != b->opcode || a->value != b->value ||
		    a->expression != b->expression)
			put_rule(out, column, b);
	}
}

struct rk_str rk_unwind_translate(struct rk_arena *arena, const rk_unwind_rows *rows,
				  const struct rk_fragment *fragment)
{
	static const struct rk_unwind_row nothing;
	RK_SCRATCH scratch = {0};
	struct rk_bytes out = {.arena = &scratch};
	const struct rk_unwind_row *old = &nothing;
	uint32_t offset = 0, old_stack = 0;
	rk_each (note, &fragment->notes) {
		const struct rk_unwind_row *row = row_at(rows, note->old);
		uint32_t stack = row->base_register == RK_DWARF_STACK_POINTER ? note->stack : 0;
		if (row == old && stack == old_stack)
			continue;
		put_advance(&out, note->offset - offset);
		put_base(&out, row, stack);
		put_changes(&out, old, row);
		old = row;
		old_stack = stack;
		offset = note->offset;
	}
	return (struct rk_str){rk_arena_copy(arena, out.list.data, out.list.len, 1), out.list.len};
}

void rk_unwind_copy(struct rk_unwind_writer *writer, const struct rk_unwind_table *table,
		    uint64_t shift)
{
	uint32_t start = writer->out.list.len;
	uint64_t address = writer->address + start;
	rk_put(&writer->out, table->bytes.data, table->bytes.len);
	rk_each (pointer, &table->relative) {
		uint8_t *at = writer->out.list.data + start + rk_high(*pointer);
		uint64_t value = 0;
		memcpy(&value, at, rk_low(*pointer));
		value += table->address + shift - address;
		memcpy(at, &value, rk_low(*pointer));
	}
	rk_each (entry, &table->entries)
		rk_push(writer->out.arena, &writer->index,
			(struct rk_unwind_index){entry->start + shift, address + entry->offset});
}

static void put_pointer(struct rk_unwind_writer *writer, uint64_t target)
{
	rk_put_uint(&writer->out, target ? target - writer->address - writer->out.list.len : 0, 4);
}

static void end_record(struct rk_bytes *out, uint32_t start)
{
	rk_put_align(out, 4, DW_CFA_nop);
	rk_put_at(out, start, out->list.len - start - 4);
}

static uint32_t common_for(struct rk_unwind_writer *writer, struct rk_personality personality)
{
	struct rk_bytes *out = &writer->out;
	uint32_t start = rk_map_add(out->arena, &writer->commons,
				    personality.address << 1 | personality.indirect, out->list.len);
	if (start != out->list.len)
		return start;
	const char *letters = personality.address ? "zPLR" : "zR";
	rk_put_uint(out, 0, 8);
	rk_put_uint(out, 1, 1); // the version
	rk_put(out, letters, strlen(letters) + 1);
	rk_put_uleb(out, 1);
	rk_put_sleb(out, 1);
	rk_put_uleb(out, RK_DWARF_RETURN_ADDRESS);
	rk_put_uleb(out, personality.address ? 7 : 1);
	if (personality.address) {
		rk_put_uint(out, NEAR_POINTER | (personality.indirect ? DW_EH_PE_indirect : 0), 1);
		put_pointer(writer, personality.address);
		rk_put_uint(out, NEAR_POINTER, 1);
	}
	rk_put_uint(out, NEAR_POINTER, 1);
	end_record(out, start);
	return start;
}

void rk_unwind_add(struct rk_unwind_writer *writer, const struct rk_unwind_entry *entry)
{
	struct rk_bytes *out = &writer->out;
	uint32_t common = common_for(writer, entry->common.personality), start = out->list.len;
	rk_put_uint(out, 0, 4);
	rk_put_uint(out, start + 4 - common, 4);
	put_pointer(writer, entry->start);
	rk_put_uint(out, entry->size, 4);
	rk_put_uleb(out, entry->common.personality.address ? 4 : 0);
	if (entry->common.personality.address)
		put_pointer(writer, entry->exception_table);
	rk_put(out, entry->program.data, entry->program.len);
	end_record(out, start);
	rk_push(out->arena, &writer->index,
		(struct rk_unwind_index){entry->start, writer->address + start});
}

static int compare_index(const void *left, const void *right)
{
	const struct rk_unwind_index *a = left, *b = right;
	return a->start != b->start ? RK_COMPARE(a->start, b->start)
				    : RK_COMPARE(a->entry, b->entry);
}

struct rk_str rk_unwind_finish(struct rk_unwind_writer *writer, uint64_t address)
{
	rk_put_uint(&writer->out, 0, 4);
	struct rk_bytes out = {.arena = writer->out.arena};
	rk_put(&out,
	       (uint8_t[]){1, NEAR_POINTER, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4},
	       4);
	rk_put_uint(&out, writer->address - address - 4, 4);
	rk_put_uint(&out, writer->index.len, 4);
	rk_vec_sort(&writer->index, compare_index);
	rk_each (item, &writer->index) {
		rk_put_uint(&out, item->start - address, 4);
		rk_put_uint(&out, item->entry - address, 4);
	}
	return rk_bytes_str(&out);
}
