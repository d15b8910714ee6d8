// A priority queue. The lowest priority leaves first, and among equals the lowest item.
#pragma once

#include "base/vec.h"

struct rk_heap_entry {
	int64_t priority;
	uint64_t item;
};

typedef RK_VEC(struct rk_heap_entry) rk_heap;

void rk_heap_push(struct rk_arena *arena, rk_heap *heap, int64_t priority, uint64_t item);
// The heap must not be empty.
struct rk_heap_entry rk_heap_pop(rk_heap *heap);
