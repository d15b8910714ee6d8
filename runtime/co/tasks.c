// Starting, ending and switching tasks.
#include "scheduler.h"

#include <errno.h>
#include <time.h>

__thread struct rk_co_thread rk_co_thread;
__thread struct rk_co_scheduler rk_co_scheduler;
const volatile struct rk_co_settings rk_co_settings = {.version = RK_CO_ABI_VERSION};

int64_t rk_co_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *rk_co_address(int32_t offset)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the entries lie outside the variable
	return (char *)(uintptr_t)&rk_co_settings + offset;
}

const volatile struct rk_co_entry *rk_co_entry_of(void *function, uint32_t kinds)
{
	const volatile struct rk_co_entry *entries = rk_co_settings.entries;
	for (uint32_t i = 0; i < rk_co_settings.num_entries; i++)
		if (rk_co_address(entries[i].as_built) == function && entries[i].traits & kinds)
			return &entries[i];
	return NULL;
}

void *rk_co_rewritten(void *function)
{
	const volatile struct rk_co_entry *entry =
		rk_co_entry_of(function, RK_CO_IN_BATCH | RK_CO_ADDED);
	return entry ? rk_co_address(entry->rewritten) : function;
}

void rk_co_enqueue(struct rk_co_queue *queue, struct rk_co_task *task)
{
	task->link = NULL;
	*(queue->first ? &queue->last->link : &queue->first) = task;
	queue->last = task;
}

static void rk_co_join(struct rk_co_task *task, struct rk_co_task *next)
{
	task->context.next = &next->context;
	next->previous = task;
}

static void rk_co_hide_current(void)
{
	rk_co_scheduler.hidden = rk_co_thread.current;
	rk_co_thread.current = NULL;
}

void rk_co_enter(void)
{
	struct rk_co_scheduler *scheduler = &rk_co_scheduler;
	struct rk_co_task *task = (struct rk_co_task *)rk_co_thread.current;
	if (scheduler->as_built)
		rk_co_hide_current();
	rk_co_call(task->argument, task->function);

	// A region that the task left open ends with it.
	while (scheduler->no_yield_depth)
		rk_co_no_yield_end();
	task->ended = true;
	scheduler->primaries_left -= task->is_primary;
	struct rk_co_task *next = (struct rk_co_task *)task->context.next;
	if (!rk_co_thread.scavenging)
		rk_co_join(task->previous, next);
	rk_co_go(&task->context, next == task ? &scheduler->home.context : &next->context);
	__builtin_trap();
}

// Joins the tasks that have not ended, and `extra` if there is one. Returns the first, or NULL.
static struct rk_co_task *rk_co_make_ring(struct rk_co_queue tasks, struct rk_co_task *extra)
{
	struct rk_co_task *first = extra, *last = extra;
	for (struct rk_co_task *task = tasks.first; task; task = task->link) {
		if (task->ended)
			continue;
		if (last)
			rk_co_join(last, task);
		else
			first = task;
		last = task;
	}
	if (last)
		rk_co_join(last, first);
	return first;
}

void rk_co_run_ring(struct rk_co_queue tasks)
{
	struct rk_co_task *first = rk_co_make_ring(tasks, NULL);
	if (first)
		rk_co_go(&rk_co_scheduler.home.context, &first->context);
	rk_co_thread.current = NULL;
	for (struct rk_co_task *task = tasks.first, *next; task; task = next) {
		next = task->link;
		rk_co_task_free(task);
	}
}

static int rk_co_add(void (*function)(void *), void *argument, bool is_primary)
{
	struct rk_co_task *task = rk_co_task_new(rk_co_rewritten(function), argument);
	if (!task)
		return -1;
	task->entry = rk_co_entry_of(function, RK_CO_ADDED);
	task->is_primary = is_primary;
	rk_co_enqueue(is_primary ? &rk_co_scheduler.primaries : &rk_co_scheduler.scavengers, task);
	return 0;
}

int rk_co_add_primary(void (*task)(void *context), void *context)
{
	return rk_co_add(task, context, true);
}

int rk_co_add_scavenger(void (*task)(void *context), void *context)
{
	return rk_co_add(task, context, false);
}

static void rk_co_run_added_ring(struct rk_co_queue tasks)
{
	rk_co_scheduler.as_built = !rk_co_are_apart(tasks, (struct rk_co_queue){0});
	rk_co_run_ring(tasks);
	rk_co_scheduler.as_built = false;
}

static void rk_co_run_added(struct rk_co_scheduler *scheduler)
{
	struct rk_co_queue primaries = scheduler->primaries, scavengers = scheduler->scavengers;
	scheduler->primaries = scheduler->scavengers = (struct rk_co_queue){0};
	for (struct rk_co_task *task = primaries.first; task; task = task->link)
		scheduler->primaries_left++;
	// Without checks in its code, nothing would bring a scavenger back.
	unsigned built_in = rk_co_settings.interval_ns;
	if (built_in && scavengers.first && rk_co_are_apart(primaries, scavengers)) {
		rk_co_make_ring(primaries, &scheduler->home);
		rk_co_scavenge(scavengers,
			       scheduler->interval_ns ? scheduler->interval_ns : built_in);
	}
	rk_co_run_added_ring(primaries);
	rk_co_run_added_ring(scavengers);
}

int rk_co_run(void)
{
	struct rk_co_scheduler *scheduler = &rk_co_scheduler;
	if (scheduler->running || scheduler->no_yield_depth) {
		errno = EBUSY;
		return -1;
	}
	scheduler->running = true;
	while (scheduler->primaries.first || scheduler->scavengers.first)
		rk_co_run_added(scheduler);
	scheduler->running = false;
	return 0;
}

size_t rk_co_primaries_left(void)
{
	return rk_co_scheduler.primaries_left;
}

void rk_co_set_interval(unsigned nanoseconds)
{
	rk_co_scheduler.interval_ns = nanoseconds;
}

void rk_co_yield(void)
{
	struct rk_co_context *current = rk_co_thread.current;
	if (current) {
		rk_co_go(current, current->next);
	} else if (rk_co_scheduler.as_built && !rk_co_scheduler.no_yield_depth) {
		rk_co_go(rk_co_scheduler.hidden, rk_co_scheduler.hidden->next);
		rk_co_hide_current();
	}
}

RK_CO_KEEPS_VECTORS void rk_co_no_yield_begin(void)
{
	if (rk_co_scheduler.no_yield_depth++)
		return;
	rk_co_scheduler.before_no_yield = rk_co_thread;
	rk_co_thread.current = rk_co_thread.scavenging = NULL;
}

RK_CO_KEEPS_VECTORS void rk_co_no_yield_end(void)
{
	if (!rk_co_scheduler.no_yield_depth || --rk_co_scheduler.no_yield_depth)
		return;
	// A budget that has grown ran out inside the region.
	const struct rk_co_thread *before = &rk_co_scheduler.before_no_yield;
	if (rk_co_thread.budget > before->budget)
		rk_co_thread.budget = 0;
	rk_co_thread.current = before->current;
	rk_co_thread.scavenging = before->scavenging;
}
