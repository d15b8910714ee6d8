#include "base/heap.h"

static bool before(struct rk_heap_entry a, struct rk_heap_entry b)
{
	return a.priority < b.priority || (a.priority == b.priority && a.item < b.item);
}

void rk_heap_push(struct rk_arena *arena, rk_heap *heap, int64_t priority, uint64_t item)
{
	struct rk_heap_entry entry = {priority, item};
	rk_push(arena, heap, entry);
	uint32_t at = heap->len - 1;
	for (; at && before(entry, heap->data[(at - 1) / 2]); at = (at - 1) / 2)
		heap->data[at] = heap->data[(at - 1) / 2];
	heap->data[at] = entry;
}

struct rk_heap_entry rk_heap_pop(rk_heap *heap)
{
	struct rk_heap_entry top = heap->data[0], moved = heap->data[--heap->len];
	uint32_t at = 0;
	for (uint32_t child = 1; child < heap->len; child = 2 * at + 1) {
		if (child + 1 < heap->len && before(heap->data[child + 1], heap->data[child]))
			child++;
		if (!before(heap->data[child], moved))
			break;
		heap->data[at] = heap->data[child];
		at = child;
	}
	heap->data[at] = moved;
	return top;
}
