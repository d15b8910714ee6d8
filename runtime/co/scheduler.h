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
	const volatile struct rk_co_entry *entry; // an added task's, or NULL
	char *mapping;
	size_t stack_size;
	struct rk_co_turn *turn; // or NULL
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

// A call of a batch loop's body that may have to wait for its turn.
struct rk_co_turn {
	struct rk_co_turn *earlier, *later; // among the calls under way
};

struct rk_co_scheduler {
	struct rk_co_task home; // the code that called the library
	struct rk_co_task *spare;
	struct rk_co_queue primaries, scavengers; // not yet started
	size_t primaries_left, stack_size;
	unsigned interval_ns, stacks_made;
	bool running;
	// With `as_built`, only the tasks' own calls of rk_co_yield switch. Inserted yields then
	// see no current task, and this is the one that runs.
	bool as_built;
	struct rk_co_context *hidden;
	struct rk_co_turn *latest;
	unsigned no_yield_depth;
	struct rk_co_thread before_no_yield;
};

extern __thread struct rk_co_thread rk_co_thread;
extern __thread struct rk_co_scheduler rk_co_scheduler;
extern const volatile struct rk_co_settings rk_co_settings;

// isa/call.c. The last takes calls from a struct rk_co_range until there are none.
void rk_co_call(void *argument, void (*function)(void *));
void rk_co_call_body(size_t i, void *context, rk_co_body *body);
void rk_co_work(void *range);

// turns.c. The first is rk_co_work for a body that calls the second, which inserted code does.
void rk_co_work_in_turn(void *argument);
void rk_co_await_turn(void);
// Whether the added tasks of both queues are known to share nothing.
bool rk_co_are_apart(struct rk_co_queue some, struct rk_co_queue more);

// stacks.c. NULL, with errno set, if there is no memory.
struct rk_co_task *rk_co_task_new(void (*function)(void *), void *argument);
void rk_co_task_free(struct rk_co_task *task);

// tasks.c
void rk_co_enqueue(struct rk_co_queue *queue, struct rk_co_task *task);
// What the tool found of a task with one of those traits. NULL if it must not be interleaved.
const volatile struct rk_co_entry *rk_co_entry_of(void *function, uint32_t kinds);
// The version of a task's function that yields.
void *rk_co_rewritten(void *function);
// Where each task starts.
void rk_co_enter(void);
// Lets the tasks take turns until all have ended, and frees them.
void rk_co_run_ring(struct rk_co_queue tasks);

// arrays.c. Whether the body is listed, and its results lie apart from its other arrays.
bool rk_co_may_interleave(rk_co_body *body, const void *context, size_t count);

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
