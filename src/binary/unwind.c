#include "binary/unwind.h"

uint64_t rk_read_pointer(struct rk_placed *from, uint8_t encoding)
{
	uint64_t here = rk_placed_address(from);
	bool is_signed = encoding & DW_EH_PE_signed;
	uint8_t form = encoding & 7;
	size_t size = form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8;
	uint64_t value = form == DW_EH_PE_uleb128 ? rk_cursor_leb(&from->cursor, is_signed)
						  : rk_cursor_int(&from->cursor, size, is_signed);
	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

struct reader {
	struct rk_arena *arena;
	struct rk_unwind_table *table;
	struct rk_symbols *symbols; // if set, entries go to these and not to the table
	RK_VEC(struct rk_unwind_common) commons;
	struct rk_map by_offset;
};

static uint64_t read_pointer(struct reader *r, struct rk_placed *from, uint8_t encoding)
{
	uint64_t here = rk_placed_address(from), value = rk_read_pointer(from, encoding),
		 size = rk_placed_address(from) - here;
	if (r->symbols)
		return value;
	// The table must be fit to be copied elsewhere.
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
	struct rk_unwind_common common = {
		.table_encoding = DW_EH_PE_omit, .augmented = *letters == 'z', .ordinary = true};
	common.code_unit = rk_cursor_uleb(c);
	common.data_unit = rk_cursor_sleb(c);
	common.return_column = rk_cursor_uleb(c);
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
	if (from->cursor.failed || data.cursor.failed)
		return false;
	if (r->symbols && entry.common.table_encoding != DW_EH_PE_omit) {
		uint32_t f = rk_symbols_function_at(r->symbols, entry.start);
		if (f != RK_NONE)
			r->symbols->functions.data[f].exception_table = entry.exception_table;
	} else if (!r->symbols && entry.start && entry.size) {
		rk_push(r->arena, &r->table->entries, entry);
	}
	return true;
}

static int compare_entries(const void *left, const void *right)
{
	const struct rk_unwind_entry *a = left, *b = right;
	return a->start != b->start ? RK_COMPARE(a->start, b->start)
				    : RK_COMPARE(a->offset, b->offset);
}

// Returns the offset of the first record that cannot be read, or RK_NONE.
static uint32_t read_records(struct reader *r, struct rk_str bytes, uint64_t address)
{
	*r->table = (struct rk_unwind_table){.address = address, .bytes = rk_str_head(bytes, 0)};
	struct rk_placed all = rk_placed(bytes, address);
	uint32_t damaged = RK_NONE;
	for (uint64_t size; (size = rk_cursor_uint(&all.cursor, 4));) {
		uint32_t offset = (uint32_t)r->table->bytes.len;
		struct rk_placed record = take(&all, size);
		uint32_t back = (uint32_t)rk_cursor_uint(&record.cursor, 4);
		if (!(back ? read_entry(r, &record, offset, back)
			   : read_common(r, &record, offset)))
			damaged = RK_MIN(damaged, offset);
		r->table->bytes.len += size + 4;
	}
	return damaged;
}

struct rk_error *rk_unwind_read(struct rk_arena *arena, struct rk_str bytes, uint64_t address,
				struct rk_unwind_table *out)
{
	uint32_t damaged =
		read_records(&(struct reader){.arena = arena, .table = out}, bytes, address);
	if (damaged != RK_NONE)
		return rk_error_new(
			".eh_frame is damaged, or of a kind that is not supported, at offset 0x%x",
			damaged);
	rk_vec_sort(&out->entries, compare_entries);
	return NULL;
}

void rk_unwind_index_functions(const struct rk_elf *elf, struct rk_symbols *symbols)
{
	RK_SCRATCH scratch = {0};
	struct rk_unwind_table unused;
	struct reader r = {&scratch, &unused, .symbols = symbols};
	const struct rk_section *section = rk_elf_section(elf, ".eh_frame");
	if (section && rk_elf_section(elf, ".gcc_except_table"))
		read_records(&r, section->bytes, section->header.sh_addr);
}

const struct rk_unwind_entry *rk_unwind_find(const struct rk_unwind_table *table, uint64_t start,
					     uint64_t end)
{
	uint32_t next = rk_bisect(entry, &table->entries, entry->start < end);
	const struct rk_unwind_entry *entry = next ? &table->entries.data[next - 1] : NULL;
	return entry && entry->start + entry->size > start ? entry : NULL;
}
