// There is no time to unwind, so the first few words of the stack that point into code stand for
// the return addresses. One that is left over from an earlier call only splits a site in two.
// Loading keeps an address's place in its page, so only that is used.
#include "site.h"

enum {
	WORDS_SEARCHED = 48,
	CALLERS = 3
};

static uint64_t mix(uint64_t hash, uint64_t address)
{
	hash = (hash ^ address % PAGE_BYTES) * 0x9e3779b97f4a7c15U;
	return hash ^ hash >> 32;
}

uint64_t site_of(struct memory *memory, uint64_t pc, uint64_t stack)
{
	memory->ending = RK_END_FULL;
	uint64_t hash = mix(PAGE_BYTES, pc);
	for (uint64_t i = 0, found = 0; i < WORDS_SEARCHED && found < CALLERS; i++) {
		uint64_t word;
		memory_read(memory, stack + i * sizeof(word), &word, sizeof(word));
		if (memory_is_code(word)) {
			hash = mix(hash, word);
			found++;
		}
	}
	return hash ? hash : 1;
}
