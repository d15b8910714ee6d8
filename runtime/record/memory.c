#include "memory.h"

void memory_reset(struct memory *memory, bool alone, uint32_t max_copies)
{
	memory->ending = RK_END_FULL;
	memory->alone = alone;
	memory->code_changed = false;
	memory->num_pages = memory->num_lines = memory->num_copies = 0;
	memory->max_copies = max_copies < MAX_COPIES ? max_copies : MAX_COPIES;
	memset(memory->index, 0, sizeof(memory->index));
}

uint32_t memory_lines_touched(const struct memory *memory)
{
	int lines = 0;
	for (uint32_t i = 0; i < memory->num_pages; i++)
		lines += __builtin_popcountll(memory->pages[i].read | memory->pages[i].written);
	return (uint32_t)lines;
}

uint8_t *memory_room(struct memory *memory)
{
	if (memory->num_copies < memory->max_copies)
		return memory->copies[memory->num_copies];
	memory_end(memory, RK_END_BUDGET);
	return NULL;
}

struct page *memory_add_page(struct memory *memory, uint64_t number, uint32_t slot)
{
	if (memory->num_pages == MAX_PAGES)
		memory_end(memory, RK_END_BUDGET);
	const uint8_t *bytes = memory->ending ? NULL : memory_fetch(memory, number);
	if (!bytes) {
		memory_end(memory, RK_END_MEMORY);
		return NULL;
	}
	struct page *page = &memory->pages[memory->num_pages++];
	memory->index[slot] = (uint16_t)memory->num_pages;
	page->number = number;
	page->bytes = bytes;
	page->written = page->read = 0;
	page->was_decoded = false;
	return page;
}

static inline struct line *written_line(struct memory *memory, const struct page *page,
					uint64_t address)
{
	unsigned line = address % PAGE_BYTES / LINE_BYTES;
	return page->written >> line & 1 ? &memory->lines[page->line[line]] : NULL;
}

static inline struct line *own_line(struct memory *memory, uint64_t address)
{
	struct page *page = memory_page(memory, address);
	struct line *line = page ? written_line(memory, page, address) : NULL;
	if (!page || line)
		return line;
	if (memory->num_lines == MAX_LINES) {
		memory_end(memory, RK_END_BUDGET);
		return NULL;
	}
	size_t number = address % PAGE_BYTES / LINE_BYTES;
	memory->code_changed |= page->was_decoded && !page->written;
	page->written |= line_bit(address);
	page->line[number] = (uint16_t)memory->num_lines;
	line = &memory->lines[memory->num_lines++];
	memcpy(line->bytes, page->bytes + number * LINE_BYTES, LINE_BYTES);
	line->unknown = 0;
	return line;
}

static unsigned within_line(uint64_t address, unsigned size)
{
	unsigned room = LINE_BYTES - address % LINE_BYTES;
	return size < room ? size : room;
}

uint64_t memory_read(struct memory *memory, uint64_t address, void *out, unsigned size)
{
	uint64_t unknown = 0;
	for (unsigned done = 0, part; done < size; done += part, address += part) {
		part = within_line(address, size - done);
		struct page *page = memory_page(memory, address);
		if (page)
			page->read |= line_bit(address);
		const struct line *line = page ? written_line(memory, page, address) : NULL;
		if (line) {
			memcpy((char *)out + done, line->bytes + address % LINE_BYTES, part);
			unknown |= (line->unknown >> address % LINE_BYTES & low_bits(part))
				   << done % LINE_BYTES;
		} else if (page) {
			memcpy((char *)out + done, page->bytes + address % PAGE_BYTES, part);
		} else {
			memset((char *)out + done, 0, part);
		}
	}
	return unknown;
}

void memory_write(struct memory *memory, uint64_t address, const void *bytes, unsigned size,
		  uint64_t unknown)
{
	for (unsigned done = 0, part; done < size; done += part, address += part) {
		part = within_line(address, size - done);
		struct line *line = own_line(memory, address);
		if (!line)
			return;
		unsigned at = address % LINE_BYTES;
		memcpy(line->bytes + at, (const char *)bytes + done, part);
		line->unknown &= ~(low_bits(part) << at);
		line->unknown |= (unknown >> done % LINE_BYTES & low_bits(part)) << at;
	}
}

uint64_t memory_load(struct memory *memory, uint64_t address, unsigned size)
{
	uint64_t value = 0, unknown = 0;
	unsigned at = address % LINE_BYTES;
	struct page *page = memory_page(memory, address);
	if (!page)
		return 0;
	page->read |= line_bit(address);
	if (at <= LINE_BYTES - sizeof(value)) {
		const struct line *line = written_line(memory, page, address);
		memcpy(&value, line ? line->bytes + at : page->bytes + address % PAGE_BYTES,
		       sizeof(value));
		unknown = line ? line->unknown >> at & low_bits(size) : 0;
	} else {
		unknown = memory_read(memory, address, &value, size);
	}
	if (unknown)
		memory_end(memory, RK_END_UNKNOWN);
	return value & low_bits(8 * size);
}

void memory_store(struct memory *memory, uint64_t address, unsigned size, uint64_t value)
{
	unsigned at = address % LINE_BYTES;
	struct line *line = own_line(memory, address);
	if (!line || at > LINE_BYTES - sizeof(value)) {
		memory_write(memory, address, &value, size, 0);
		return;
	}
	uint64_t word;
	memcpy(&word, line->bytes + at, sizeof(word));
	word ^= (word ^ value) & low_bits(8 * size);
	memcpy(line->bytes + at, &word, sizeof(word));
	line->unknown &= ~(low_bits(size) << at);
}
