#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

struct loop {
	const char *phase;
	uint32_t num_items;
	rk_task *task;
	void *context;
	atomic_uint next;
};

struct thread {
	pthread_t id;
	struct loop *loop;
	struct rk_worker *worker;
	rk_progress *progress;
};

void rk_pool_init(struct rk_pool *pool, uint32_t threads, rk_progress *progress)
{
	cpu_set_t usable;
	if (!threads)
		threads = sched_getaffinity(0, sizeof(usable), &usable) == 0
				  ? (uint32_t)CPU_COUNT(&usable)
				  : 1;
	*pool = (struct rk_pool){.num_workers = RK_MIN(threads, RK_MAX_THREADS),
				 .progress = progress};
	for (uint32_t i = 0; i < pool->num_workers; i++)
		pool->workers[i].index = i;
}

void rk_pool_deinit(struct rk_pool *pool)
{
	for (uint32_t i = 0; i < pool->num_workers; i++)
		rk_arena_deinit(&pool->workers[i].arena);
}

static void *work(void *argument)
{
	struct thread *thread = argument;
	struct loop *loop = thread->loop;
	for (;;) {
		uint32_t item = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed);
		if (item >= loop->num_items)
			return NULL;
		if (thread->progress)
			thread->progress(loop->phase, item, loop->num_items);
		loop->task(loop->context, thread->worker, item);
	}
}

void rk_pool_run(struct rk_pool *pool, const char *phase, uint32_t num_items, rk_task *task,
		 void *context)
{
	struct loop loop = {phase, num_items, task, context, 0};
	struct thread threads[RK_MAX_THREADS];
	uint32_t started = 1;
	// If the system refuses a thread, the ones that we have do its share.
	for (; started < RK_MIN(pool->num_workers, num_items); started++) {
		struct thread *thread = &threads[started];
		*thread = (struct thread){.loop = &loop, .worker = &pool->workers[started]};
		if (pthread_create(&thread->id, NULL, work, thread) != 0)
			break;
	}
	work(&(struct thread){
		.loop = &loop, .worker = rk_pool_caller(pool), .progress = pool->progress});
	for (uint32_t i = 1; i < started; i++)
		pthread_join(threads[i].id, NULL);
	if (pool->progress)
		pool->progress(phase, num_items, num_items);
}

uint32_t *rk_largest_first(struct rk_arena *arena, rk_keys *sized)
{
	sized->len = rk_keys_unique(sized->data, sized->len);
	uint32_t *items = rk_arena_ids(arena, sized->len);
	for (uint32_t i = 0; i < sized->len; i++)
		items[i] = rk_low(sized->data[sized->len - 1 - i]);
	return items;
}

double rk_clock(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
