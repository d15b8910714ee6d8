// An allocator that gives the same addresses in every run, so that programs which hash or compare
// pointers take the same branches under callgrind as without it. It never frees. Its memory lies
// below valgrind's stack, as below a real one, since a set may hold pointers into both.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	ALIGNMENT = 16
};

static char *next;

void *malloc(size_t size)
{
	if (!next) // NOLINTNEXTLINE(performance-no-int-to-ptr)
		next = mmap((void *)((uintptr_t)1 << 34), (size_t)4 << 30, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	long room = (long)((size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + ALIGNMENT);
	size_t *block = (size_t *)(__atomic_fetch_add(&next, room, __ATOMIC_RELAXED) + ALIGNMENT);
	block[-1] = size;
	return block;
}

void free(void *ptr)
{
	(void)ptr;
}

void *calloc(size_t nmemb, size_t size)
{
	return malloc(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
	size_t old = ptr ? ((size_t *)ptr)[-1] : 0;
	void *block = malloc(size);
	return ptr ? memcpy(block, ptr, old < size ? old : size) : block;
}
