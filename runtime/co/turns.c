// Keeps tasks that share state in the order in which they would run one after another.
#include "scheduler.h"

#include <errno.h>
#include <stdlib.h>

void rk_co_work_in_turn(void *argument)
{
	struct rk_co_scheduler *scheduler = &rk_co_scheduler;
	struct rk_co_range *range = argument;
	struct rk_co_task *task = (struct rk_co_task *)rk_co_thread.current;
	struct rk_co_turn turn;
	task->turn = &turn;
	// Without a way to save its vectors, inserted code neither yields nor waits.
	bool may_yield = rk_co_thread.vector_bytes;
	while (range->next < range->end) {
		turn = (struct rk_co_turn){scheduler->latest, NULL};
		if (turn.earlier)
			turn.earlier->later = &turn;
		scheduler->latest = &turn;
		if (!may_yield)
			rk_co_no_yield_begin();
		rk_co_call_body(range->next++, range->context, range->body);
		while (scheduler->no_yield_depth)
			rk_co_no_yield_end();
		if (turn.earlier)
			turn.earlier->later = turn.later;
		*(turn.later ? &turn.later->earlier : &scheduler->latest) = turn.earlier;
	}
	task->turn = NULL;
}

// The region that it opens lasts until the call of the body ends.
void rk_co_await_turn(void)
{
	struct rk_co_task *task = (struct rk_co_task *)rk_co_thread.current;
	if (!task || !task->turn)
		return;
	while (task->turn->earlier)
		rk_co_go(&task->context, task->context.next);
	rk_co_no_yield_begin();
}

struct extent {
	uintptr_t start, end;
	bool written;
};

static int rk_co_compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

static bool rk_co_overlap(struct extent *extents, size_t count)
{
	qsort(extents, count, sizeof(*extents), rk_co_compare_extents);
	uintptr_t used_to = 0, written_to = 0;
	for (const struct extent *e = extents; e < extents + count; e++) {
		if (e->start < (e->written ? used_to : written_to))
			return true;
		used_to = e->end > used_to ? e->end : used_to;
		written_to = e->written && e->end > written_to ? e->end : written_to;
	}
	return false;
}

bool rk_co_are_apart(struct rk_co_queue some, struct rk_co_queue more)
{
	struct rk_co_task *const firsts[] = {some.first, more.first};
	size_t count = 0;
	for (int q = 0; q < 2; q++)
		for (const struct rk_co_task *task = firsts[q]; task; task = task->link, count++)
			if (!task->entry)
				return false;
	if (count < 2)
		return true;
	int error = errno;
	struct extent *extents = malloc(count * sizeof(*extents));
	count = 0;
	for (int q = 0; extents && q < 2; q++)
		for (const struct rk_co_task *task = firsts[q]; task; task = task->link) {
			uintptr_t start = (uintptr_t)task->argument;
			if (task->entry->context_bytes)
				extents[count++] =
					(struct extent){start, start + task->entry->context_bytes,
							task->entry->traits & RK_CO_WRITES_CONTEXT};
		}
	bool apart = extents && !rk_co_overlap(extents, count);
	free(extents);
	errno = error;
	return apart;
}
