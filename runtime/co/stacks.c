// Stacks with guard pages. A thread keeps those it has used until it ends.
#include "scheduler.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
	PAGE = 4096,
	GUARD = 64 << 10,
	LEAST_STACK = 16 << 10,
	DEFAULT_STACK = 256 << 10,
	MOST_STACK = 1 << 30,
	// Each stack starts at another offset in its page, or all would share a few cache sets.
	STAGGER = 7 * 64,
	HEADROOM = 2 * PAGE, // for that offset and the task itself
};

static pthread_key_t thread_end;

static void rk_co_unmap(struct rk_co_task *task)
{
	munmap(task->mapping, GUARD + task->stack_size + HEADROOM);
}

static void rk_co_drop_spares(void *scheduler)
{
	struct rk_co_task **spare = &((struct rk_co_scheduler *)scheduler)->spare;
	while (*spare) {
		struct rk_co_task *task = *spare;
		*spare = task->link;
		rk_co_unmap(task);
	}
}

static void rk_co_make_key(void)
{
	pthread_key_create(&thread_end, rk_co_drop_spares);
}

static size_t rk_co_stack_size(void)
{
	return rk_co_scheduler.stack_size ? rk_co_scheduler.stack_size : DEFAULT_STACK;
}

static struct rk_co_task *rk_co_map(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, rk_co_make_key);
	pthread_setspecific(thread_end, &rk_co_scheduler);
	rk_co_thread.vector_bytes = rk_co_vector_bytes();

	size_t stack_size = rk_co_stack_size(), size = GUARD + stack_size + HEADROOM;
	char *mapping = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (mapping == MAP_FAILED)
		return NULL;
	if (mprotect(mapping + GUARD, size - GUARD, PROT_READ | PROT_WRITE) != 0) {
		munmap(mapping, size);
		return NULL;
	}
	size_t offset = ++rk_co_scheduler.stacks_made * STAGGER % PAGE;
	struct rk_co_task *task = (struct rk_co_task *)(mapping + size - HEADROOM + offset);
	task->mapping = mapping;
	task->stack_size = stack_size;
	return task;
}

struct rk_co_task *rk_co_task_new(void (*function)(void *), void *argument)
{
	struct rk_co_task *task = rk_co_scheduler.spare;
	if (task)
		rk_co_scheduler.spare = task->link;
	else if (!(task = rk_co_map()))
		return NULL;
	task->function = function;
	task->argument = argument;
	task->turn = NULL;
	task->is_primary = task->ended = false;
	rk_co_prepare(&task->context, task, rk_co_enter);
	return task;
}

void rk_co_task_free(struct rk_co_task *task)
{
	if (task->stack_size != rk_co_stack_size()) {
		rk_co_unmap(task);
		return;
	}
	task->link = rk_co_scheduler.spare;
	rk_co_scheduler.spare = task;
}

int rk_co_set_stack_size(size_t bytes)
{
	if (bytes < LEAST_STACK || bytes > MOST_STACK) {
		errno = EINVAL;
		return -1;
	}
	bytes = (bytes + PAGE - 1) / PAGE * PAGE;
	if (bytes != rk_co_stack_size())
		rk_co_drop_spares(&rk_co_scheduler);
	rk_co_scheduler.stack_size = bytes;
	return 0;
}
