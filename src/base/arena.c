#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Under AddressSanitizer every object is a chunk of its own, so that overruns are seen.
#ifdef RK_SANITIZE
enum {
	FIRST_CHUNK = 4,
	LARGEST_CHUNK = 4,
	ALIGNMENT = 1
};
#else
enum {
	FIRST_CHUNK = 16 << 10,
	LARGEST_CHUNK = 4 << 20,
	ALIGNMENT = 8
};
#endif

enum {
	PAGE = 4096,
	HUGE_PAGE = 2 << 20
};

struct rk_chunk {
	struct rk_chunk *older;
	max_align_t data[];
};

static void (*out_of_memory)(void) = abort;

void rk_on_out_of_memory(void (*handler)(void))
{
	out_of_memory = handler;
}

void *rk_must(void *memory)
{
	if (!memory) {
		out_of_memory();
		abort();
	}
	return memory;
}

static char *add_chunk(struct rk_arena *arena, size_t size)
{
	struct rk_chunk *chunk = rk_must(malloc(sizeof(*chunk) + size));
	// Page faults were an eighth of a large carry. This is only advice, so it may fail.
	size_t lead = -(uintptr_t)chunk % PAGE;
	if (size >= HUGE_PAGE)
		madvise((char *)chunk + lead, size - lead, MADV_HUGEPAGE);
	chunk->older = arena->chunks;
	arena->chunks = chunk;
	return (char *)chunk->data;
}

void rk_arena_adopt(struct rk_arena *arena, struct rk_arena *other)
{
	struct rk_chunk **last = &other->chunks;
	while (*last)
		last = &(*last)->older;
	*last = arena->chunks;
	arena->chunks = other->chunks;
	*other = (struct rk_arena){0};
}

void *rk_arena_take(struct rk_arena *arena, size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
		return rk_must(NULL);
	bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
		size_t grown = RK_MIN(RK_MAX(arena->chunk_size * 2, FIRST_CHUNK), LARGEST_CHUNK);
		if (bytes >= grown / 4 || !bytes)
			return add_chunk(arena, bytes);
		arena->chunk_size = grown;
		arena->next = add_chunk(arena, grown);
		arena->end = arena->next + grown;
	}
	arena->next += bytes;
	return arena->next - bytes;
}

void *rk_arena_alloc(struct rk_arena *arena, size_t count, size_t size)
{
	return memset(rk_arena_take(arena, count, size), 0, count * size);
}

void *rk_arena_copy(struct rk_arena *arena, const void *data, size_t count, size_t size)
{
	void *copy = rk_arena_take(arena, count, size);
	return count ? memcpy(copy, data, count * size) : copy;
}

uint32_t *rk_arena_ids(struct rk_arena *arena, size_t count)
{
	return memset(rk_arena_take(arena, count, sizeof(uint32_t)), 0xff,
		      count * sizeof(uint32_t));
}

void rk_arena_deinit(struct rk_arena *arena)
{
	while (arena->chunks) {
		struct rk_chunk *chunk = arena->chunks;
		arena->chunks = chunk->older;
		free(chunk);
	}
	*arena = (struct rk_arena){0};
}
