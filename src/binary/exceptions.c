#include "binary/exceptions.h"

#include "binary/pointers.h"

#include <elfutils/libdw.h>

static struct rk_placed place(const struct rk_section *section, const uint8_t *start,
			      const uint8_t *end)
{
	uint64_t offset = (uint64_t)(end - (const uint8_t *)section->bytes.data);
	return (struct rk_placed){{start, end, false}, section->header.sh_addr + offset};
}

uint64_t rk_read_pointer(struct rk_placed *from, uint8_t encoding)
{
	struct rk_cursor *c = &from->cursor;
	uint64_t here = from->end_address - rk_cursor_left(c), value;
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		value = rk_cursor_leb(c, encoding & DW_EH_PE_signed);
		break;
	case DW_EH_PE_udata2:
	case DW_EH_PE_sdata2:
		value = rk_cursor_uint(c, 2);
		value = encoding & DW_EH_PE_signed ? (uint64_t)(int16_t)value : value;
		break;
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		value = rk_cursor_uint(c, 4);
		value = encoding & DW_EH_PE_signed ? (uint64_t)(int32_t)value : value;
		break;
	default:
		value = rk_cursor_uint(c, 8);
	}
	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

// Returns the encodings of a frame's start (high byte) and of its table's address (low byte).
static uint32_t read_encodings(const struct rk_section *section, const Dwarf_CIE *cie)
{
	uint8_t start = DW_EH_PE_absptr, table = DW_EH_PE_omit;
	if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
		return table;
	struct rk_placed data = place(section, cie->augmentation_data,
				      cie->augmentation_data + cie->augmentation_data_size);
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			start = rk_cursor_u8(&data.cursor);
		else if (*letter == 'L')
			table = rk_cursor_u8(&data.cursor);
		else if (*letter == 'P')
			rk_read_pointer(&data, rk_cursor_u8(&data.cursor));
	}
	return (uint32_t)start << 8 | table;
}

static void read_frame(const struct rk_section *section, const Dwarf_FDE *fde, uint32_t encodings,
		       struct rk_symbols *symbols)
{
	struct rk_placed data = place(section, fde->start, fde->end);
	uint32_t f =
		rk_symbols_function_at(symbols, rk_read_pointer(&data, (uint8_t)(encodings >> 8)));
	rk_read_pointer(&data, (uint8_t)(encodings >> 8));
	rk_cursor_uleb(&data.cursor);
	uint64_t table = rk_read_pointer(&data, (uint8_t)encodings);
	if (f != RK_NONE && !data.cursor.failed)
		symbols->functions.data[f].exception_table = table;
}

void rk_exceptions_index(const struct rk_elf *elf, struct rk_symbols *symbols)
{
	const struct rk_section *section = rk_elf_section(elf, ".eh_frame");
	if (!section || !rk_elf_section(elf, ".gcc_except_table"))
		return;
	RK_SCRATCH scratch = {0};
	struct rk_map encodings_of = {0};
	Elf_Data data = {.d_buf = (void *)section->bytes.data, .d_size = section->bytes.len};
	const unsigned char *ident = (const unsigned char *)elf->input.bytes.data;
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, &data, true, at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			rk_map_add(&scratch, &encodings_of, at,
				   read_encodings(section, &entry.cie));
			continue;
		}
		uint32_t encodings = rk_map_get(&encodings_of, entry.fde.CIE_pointer);
		if ((uint8_t)encodings != DW_EH_PE_omit)
			read_frame(section, &entry.fde, encodings, symbols);
	}
}

void rk_exceptions_pads(struct rk_arena *arena, const struct rk_elf *elf,
			const struct rk_function *function, rk_keys *pads)
{
	if (!function->exception_table)
		return;
	struct rk_str bytes = rk_elf_bytes_at(elf, function->exception_table);
	struct rk_placed table = {rk_cursor(bytes), function->exception_table + bytes.len};
	uint8_t encoding = rk_cursor_u8(&table.cursor);
	uint64_t base =
		encoding == DW_EH_PE_omit ? function->address : rk_read_pointer(&table, encoding);
	if (rk_cursor_u8(&table.cursor) != DW_EH_PE_omit)
		rk_cursor_uleb(&table.cursor);
	encoding = rk_cursor_u8(&table.cursor);
	struct rk_placed sites = {
		rk_cursor(rk_cursor_bytes(&table.cursor, rk_cursor_uleb(&table.cursor))), 0};
	while (rk_cursor_left(&sites.cursor)) {
		uint64_t start = rk_read_pointer(&sites, encoding);
		rk_read_pointer(&sites, encoding);
		uint64_t pad = rk_read_pointer(&sites, encoding);
		rk_cursor_uleb(&sites.cursor);
		// The parts of a function that clang split share one table, and this part's has
		// ended.
		if (start >= function->size)
			break;
		if (pad && !sites.cursor.failed)
			rk_push(arena, pads, base + pad);
	}
}
