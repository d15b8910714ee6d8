// Memory that is freed all at once. A function's `arena` parameter names the owner of its results.
#pragma once

#include "base/base.h"

// All zeros is an empty arena. Threads do not share one.
struct rk_arena {
	struct rk_chunk *chunks;
	char *next, *end;
	size_t chunk_size;
};

// Declares an arena that dies with its scope: `RK_SCRATCH scratch = {0};`.
#define RK_SCRATCH RK_CLEANUP(rk_arena_deinit) struct rk_arena

void rk_arena_deinit(struct rk_arena *arena);
// Makes `arena` the owner of all that `other` holds, which becomes empty.
void rk_arena_adopt(struct rk_arena *arena, struct rk_arena *other);

// Zeroed memory for `count` elements. It never fails: running out of memory ends the run.
__attribute__((returns_nonnull)) void *rk_arena_alloc(struct rk_arena *arena, size_t count,
						      size_t size);
__attribute__((returns_nonnull)) void *rk_arena_copy(struct rk_arena *arena, const void *data,
						     size_t count, size_t size);
// The same with undefined contents, for room that may never be used.
__attribute__((returns_nonnull)) void *rk_arena_take(struct rk_arena *arena, size_t count,
						     size_t size);
// An array of `count` times RK_NONE.
uint32_t *rk_arena_ids(struct rk_arena *arena, size_t count);

#define rk_arena_array(arena, type, count) ((type *)rk_arena_alloc(arena, count, sizeof(type)))
#define rk_arena_new(arena, type) rk_arena_array(arena, type, 1)
#define rk_arena_clone(arena, array, count) \
	((__typeof__(*(array)) *)rk_arena_copy(arena, array, count, sizeof(*(array))))

// Passes an allocator's result through, or ends the run if it is NULL.
__attribute__((returns_nonnull)) void *rk_must(void *memory);
// Sets what ends the run. The default is abort().
void rk_on_out_of_memory(void (*handler)(void));
