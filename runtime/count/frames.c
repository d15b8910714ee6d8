// A path runs on through calls, so each frame needs a place for its path's number, outside the
// program's own stack. Inserted code finds that place by the low 16 bits of the frame's address.
// When it holds another frame's number, as in deep recursion or on a second stack, that number
// moves to a table here, by the low 32 bits. The table grows with the stack that is really used.
#include "internal.h"

enum {
	LEAF_BITS = 18,	 // of a frame's address
	FRAME_SHIFT = 3, // frames lie on multiples of 8 bytes
};

RK_FROM_INSERTED_CODE void rk_claim_place(struct rk_event event);

// If a signal handler comes between, its memory is the one that stays.
static void *part_at(void **pointer, uint64_t size, bool make)
{
	if (!*pointer && make)
		__sync_bool_compare_and_swap(pointer, NULL, rk_allocate(size));
	return *pointer;
}

// NULL stands for a number of 0, unless `make` is set.
static uint32_t *displaced(struct rk_thread *thread, uint32_t frame, bool make)
{
	void **leaves = part_at(&thread->displaced, sizeof(void *) << (32 - LEAF_BITS), make);
	uint32_t *leaf = leaves ? part_at(&leaves[frame >> LEAF_BITS],
					  sizeof(*leaf) << (LEAF_BITS - FRAME_SHIFT), make)
				: NULL;
	return leaf ? leaf + (frame % (1 << LEAF_BITS) >> FRAME_SHIFT) : NULL;
}

// What inserted code pushes is the frame.
void rk_claim_place(struct rk_event event)
{
	struct rk_thread *thread = rk_runtime_thread();
	uint32_t frame = (uint32_t)event.site;
	struct rk_frame_place *place =
		(struct rk_frame_place *)((char *)thread + rk_settings.frames + (uint16_t)frame);
	struct rk_frame_place old;
	__atomic_load(place, &old, __ATOMIC_RELAXED);
	uint32_t *kept = old.frame || old.path ? displaced(thread, old.frame, old.path) : NULL;
	if (kept)
		*kept = old.path;
	kept = displaced(thread, frame, false);
	__atomic_store(place, &((struct rk_frame_place){frame, kept ? *kept : 0}),
		       __ATOMIC_RELAXED);
}
