// A page is read in place once the kernel has said that it can be. With other threads about, that
// may stop being true at any moment, so there the kernel copies the page, which takes ten times as
// long. A device's memory is never read, since that can change the device. The kernel refuses to
// copy it, which is how it is known.
#include "memory.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/uio.h>

enum {
	MAX_LASTING = 64,
	CLOCK_PAGES = 16, // at most, right below the vDSO
};

static struct {
	uint64_t first, count; // pages
	bool is_code;
} lasting[MAX_LASTING];
static unsigned num_lasting;
static uint64_t vdso_page;

static int note_segments(struct dl_phdr_info *module, size_t size, void *context)
{
	(void)size;
	(void)context;
	for (unsigned i = 0; i < module->dlpi_phnum && num_lasting < MAX_LASTING; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
			continue;
		uint64_t start = module->dlpi_addr + segment->p_vaddr;
		lasting[num_lasting].first = start / PAGE_BYTES;
		lasting[num_lasting].is_code = segment->p_flags & PF_X;
		lasting[num_lasting++].count =
			(start % PAGE_BYTES + segment->p_memsz + PAGE_BYTES - 1) / PAGE_BYTES;
	}
	return 0;
}

void memory_prepare(void)
{
	dl_iterate_phdr(note_segments, NULL);
	vdso_page = getauxval(AT_SYSINFO_EHDR) / PAGE_BYTES;
}

bool memory_is_code(uint64_t address)
{
	for (unsigned i = 0; i < num_lasting; i++)
		if (address / PAGE_BYTES - lasting[i].first < lasting[i].count)
			return lasting[i].is_code;
	return false;
}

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

static bool lasts(uint64_t number)
{
	for (unsigned i = 0; i < num_lasting; i++)
		if (number - lasting[i].first < lasting[i].count)
			return true;
	return false;
}

// The kernel reads the new mask before it sees that the request means nothing.
static bool is_readable(const void *page)
{
	return page && SYSTEM(rt_sigprocmask, -1, page, 0, KERNEL_MASK_BYTES) == -EINVAL;
}

static long copy_from(void *page, void *out, size_t size)
{
	struct iovec copy = {out, size}, original = {page, size};
	return SYSTEM(process_vm_readv, system_thread_id(), &copy, 1, &original, 1);
}

static const uint8_t *fetch(struct memory *memory, uint64_t number)
{
	void *page = as_pointer(number * PAGE_BYTES);
	uint8_t first;
	if ((lasts(number) || (memory->alone && copy_from(page, &first, 1) != -EFAULT)) &&
	    is_readable(page))
		return page;
	if (memory->num_copies == memory->max_copies) {
		memory_end(memory, RK_END_BUDGET);
		return NULL;
	}
	if (copy_from(page, memory->copies[memory->num_copies], PAGE_BYTES) == PAGE_BYTES)
		return memory->copies[memory->num_copies++];
	// The kernel maps the vDSO's clocks as it does a device.
	return vdso_page - number <= CLOCK_PAGES && is_readable(page) ? page : NULL;
}

struct page *memory_add_page(struct memory *memory, uint64_t number, uint32_t slot)
{
	if (memory->num_pages == MAX_PAGES)
		memory_end(memory, RK_END_BUDGET);
	const uint8_t *bytes = memory->ending ? NULL : fetch(memory, number);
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
