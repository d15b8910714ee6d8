// Errors and memory.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tally.h"

static _Alignas(16) char scratch[1 << 20];
static size_t scratch_used;

void fail(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	fputs("tally: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	exit(1);
}

void *resize(void *memory, size_t size)
{
	void *resized = realloc(memory, size);
	if (!resized)
		fail("out of memory");
	return resized;
}

void *scratch_alloc(size_t size)
{
	size = (size + 15) & ~(size_t)15;
	if (size > sizeof(scratch) - scratch_used)
		fail("the statement needs too much memory");
	void *memory = scratch + scratch_used;
	scratch_used += size;
	return memory;
}

char *scratch_text(const char *text, size_t length)
{
	return memcpy(scratch_alloc(length + 1), text, length);
}

void scratch_reset(void)
{
	memset(scratch, 0, scratch_used);
	scratch_used = 0;
}
