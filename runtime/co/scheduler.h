// The library's own state. Tasks that take turns form a ring through `context.next`.
#pragma once

#include "isa/switch.h"

#include <rekindle/co.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

// It lies at the top of its own stack.
struct rk_co_task {
	struct rk_co_context context;
	struct rk_co_task *previous; // in the ring
	struct rk_co_task *link;     // in a queue, or among the spare ones
	void (*function)(void *);
	void *argument;
	char *mapping;
	size_t stack_size;
	bool is_primary, ended;
	// A scavenger's: its turns so far, and the budget that lasts it one interval.
	uint32_t turns;
	int64_t quantum;
};

struct rk_co_queue {
	struct rk_co_task *first, *last;
};

typedef void rk_co_body(size_t i, void *context);

// The calls of a batch loop that no worker has taken. isa/call.c knows the layout.
struct rk_co_range {
	size_t next, end;
	rk_co_body *body;
	void *context;
};

struct rk_co_scheduler {
	struct rk_co_task home; // the code that called the library
	struct rk_co_task *spare;
	struct rk_co_queue primaries, scavengers; // not yet started
	size_t primaries_left, stack_size;
	unsigned interval_ns, stacks_made;
	bool running;
	unsigned no_yield_depth;
	struct rk_co_thread before_no_yield;
};

extern __thread struct rk_co_thread rk_co_thread;
extern __thread struct rk_co_scheduler rk_co_scheduler;
extern const volatile struct rk_co_settings rk_co_settings;

// isa/call.c. The second takes calls from a struct rk_co_range until there are none.
void rk_co_call(void *argument, void (*function)(void *));
void rk_co_work(void *range);

// stacks.c. NULL, with errno set, if there is no memory.
struct rk_co_task *rk_co_task_new(void (*function)(void *), void *argument);
void rk_co_task_free(struct rk_co_task *task);

// tasks.c
void rk_co_enqueue(struct rk_co_queue *queue, struct rk_co_task *task);
// The version of a task's function that yields.
void *rk_co_rewritten(void *function);
// Where each task starts.
void rk_co_enter(void);
// Lets the tasks take turns until all have ended, and frees them.
void rk_co_run_ring(struct rk_co_queue tasks);

// scavenge.c. Home is in the primaries' ring; this returns when they have all ended.
void rk_co_scavenge(struct rk_co_queue scavengers, unsigned interval_ns);

// Nanoseconds on a steady clock.
int64_t rk_co_now(void);

static inline __attribute__((always_inline)) void rk_co_go(struct rk_co_context *from,
							   struct rk_co_context *to)
{
	rk_co_thread.current = to;
	rk_co_switch(from, to);
}

#pragma GCC visibility pop
