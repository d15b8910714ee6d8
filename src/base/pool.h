// Runs the items of a loop on several threads. Each item writes only its own result, and callers
// merge results in item order, so the number of threads never shows in the output.
#pragma once

#include "base/vec.h"

enum {
	RK_MAX_THREADS = 256
};

struct rk_worker {
	_Alignas(64) struct rk_arena arena; // for results; lives as long as the pool
	uint32_t index;
};

// Called on the thread that started the loop. `done` reaches `total` once, at the end.
typedef void rk_progress(const char *phase, uint32_t done, uint32_t total);

struct rk_pool {
	uint32_t num_workers;
	rk_progress *progress; // may be NULL
	// Tells the user of counts that the result will lack. May be NULL; not for use inside
	// loops.
	RK_PRINTF(1) void (*warn)(const char *format, ...);
	struct rk_worker workers[RK_MAX_THREADS];
};

#define rk_warn(pool, ...) ((pool)->warn ? (pool)->warn(__VA_ARGS__) : (void)0)

// No threads asked for means one for each processor that this process may use.
void rk_pool_init(struct rk_pool *pool, uint32_t threads, rk_progress *progress);
void rk_pool_deinit(struct rk_pool *pool);

// The worker that stands for the calling thread outside loops.
static inline struct rk_worker *rk_pool_caller(struct rk_pool *pool)
{
	return &pool->workers[0];
}

typedef void rk_task(void *context, struct rk_worker *worker, uint32_t item);

// Items start in ascending order. A task must not start a loop of its own.
void rk_pool_run(struct rk_pool *pool, const char *phase, uint32_t num_items, rk_task *task,
		 void *context);

// Orders pairs of size and item, and drops repeats. With the largest first, no thread is left alone
// with a big item at the end.
uint32_t *rk_largest_first(struct rk_arena *arena, rk_keys *sized);

// Seconds on a steady clock.
double rk_clock(void);
