// The program's memory as a burst sees it. Loads never fault, and stores go to private copies of
// the lines that they touch.
#pragma once

#include "record/channel.h"
#include "system.h"

#include <stdbool.h>
#include <string.h>

enum {
	LINE_BYTES = 64,
	MAX_PAGES = 1024,
	MAX_LINES = 1024,
	MAX_COPIES = 256,
	PAGE_INDEX = 2 * MAX_PAGES,
	CLOCK_PAGES = 16, // at most, right below the vDSO
};

struct line {
	uint8_t bytes[LINE_BYTES];
	uint64_t unknown; // a bit for each byte
};

struct page {
	uint64_t number;
	const uint8_t *bytes;
	uint64_t written, read; // a bit for each line
	bool was_decoded;
	uint16_t line[PAGE_BYTES / LINE_BYTES];
};

struct memory {
	// Why the burst cannot go on; RK_END_FULL while it can. After that, loads give zeros.
	enum rk_ending ending;
	bool alone;	   // no other thread can unmap a page while we read it
	bool code_changed; // a page that was decoded has been written to
	uint32_t num_pages, num_lines, num_copies, max_copies;
	uint16_t index[PAGE_INDEX]; // one more than a page's place; 0 is free
	struct page pages[MAX_PAGES];
	struct line lines[MAX_LINES];
	uint8_t copies[MAX_COPIES][PAGE_BYTES];
};

// own_pages.c. Notes the code and constants that were loaded with the program, which no thread will
// unmap.
void memory_prepare(void);

// These two come from own_pages.c inside the program, and from tracer/space.c outside it.
bool memory_is_code(uint64_t address);
// Returns NULL if the page cannot be had.
const uint8_t *memory_fetch(struct memory *memory, uint64_t number);

// Where the next copy of a page goes. Returns NULL, and ends the burst, if it has had its share.
uint8_t *memory_room(struct memory *memory);
void memory_reset(struct memory *memory, bool alone, uint32_t max_copies);
uint32_t memory_lines_touched(const struct memory *memory);

static inline void memory_end(struct memory *memory, enum rk_ending ending)
{
	if (!memory->ending)
		memory->ending = ending;
}

// Both return NULL, and end the burst, if the page cannot be had.
struct page *memory_add_page(struct memory *memory, uint64_t number, uint32_t slot);

static inline struct page *memory_page(struct memory *memory, uint64_t address)
{
	uint64_t number = address / PAGE_BYTES;
	uint32_t slot = (uint32_t)(number * 0x9e3779b97f4a7c15U >> 40) % PAGE_INDEX;
	for (; memory->index[slot]; slot = (slot + 1) % PAGE_INDEX)
		if (memory->pages[memory->index[slot] - 1].number == number)
			return &memory->pages[memory->index[slot] - 1];
	return memory_add_page(memory, number, slot);
}

// These move 1 to 64 bytes. Bit i of `unknown`, and of the first's result, stands for byte i.
uint64_t memory_read(struct memory *memory, uint64_t address, void *out, unsigned size);
void memory_write(struct memory *memory, uint64_t address, const void *bytes, unsigned size,
		  uint64_t unknown);
// These move 1 to 8 bytes. To load one that is not known ends the burst.
uint64_t memory_load(struct memory *memory, uint64_t address, unsigned size);
void memory_store(struct memory *memory, uint64_t address, unsigned size, uint64_t value);

static inline uint64_t line_bit(uint64_t address)
{
	return UINT64_C(1) << address % PAGE_BYTES / LINE_BYTES;
}

// `count` is from 0 to 64.
static inline uint64_t low_bits(unsigned count)
{
	return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}
