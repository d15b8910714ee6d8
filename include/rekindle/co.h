/*
 * Coroutines for hiding cache misses. Tasks are ordinary functions. As built, they run one after
 * another; after `rekindle yield` they take turns wherever one would wait for memory.
 *
 * They take turns only as long as they are known to share nothing, so tasks that write only their
 * own results gain most. An exception or a longjmp must not leave a task. docs/yield.md has the
 * whole contract.
 *
 * Each thread has its own scheduler, and these functions act on that of the calling thread.
 */
#ifndef REKINDLE_CO_H
#define REKINDLE_CO_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Calls body(i, context) for each i below `count`, with up to `width` calls under way at once.
 * Calls start in order and may end in any. Inside a task, this is a plain loop.
 */
void rk_co_for_each(size_t count, void (*body)(size_t i, void *context), void *context,
		    unsigned width);

/*
 * Each adds a task for rk_co_run. Primaries take turns with each other. Scavengers run only while
 * the primaries wait for memory, and after the last has ended. Returns 0, or -1 and sets errno.
 */
int rk_co_add_primary(void (*task)(void *context), void *context);
int rk_co_add_scavenger(void (*task)(void *context), void *context);
/* Runs the added tasks to their end, then any that they added. Fails with EBUSY inside a task. */
int rk_co_run(void);
/* The primaries that have not ended, for a scavenger that works only as long as they do. */
size_t rk_co_primaries_left(void);
/* Lets the next task run, if there is one. */
void rk_co_yield(void);

/* No other task runs between these two. Regions nest. */
void rk_co_no_yield_begin(void);
void rk_co_no_yield_end(void);

/*
 * The stack size of tasks from now on: from 16 KiB to 1 GiB, and 256 KiB by default. A task that
 * needs more meets a guard page. Returns 0, or -1 and sets errno.
 */
int rk_co_set_stack_size(size_t bytes);
/* Overrides the --scavenger-interval that the program was rewritten with; 0 goes back to it. */
void rk_co_set_interval(unsigned nanoseconds);

#ifdef __cplusplus
}

namespace rekindle
{
/* A no-yield region that lasts as long as the object. */
struct no_yield {
	no_yield()
	{
		rk_co_no_yield_begin();
	}
	~no_yield()
	{
		rk_co_no_yield_end();
	}
	no_yield(const no_yield &) = delete;
	no_yield &operator=(const no_yield &) = delete;
};

/* rk_co_for_each for any callable that takes the index. */
template <class Body> void for_each(size_t count, unsigned width, Body body)
{
	rk_co_for_each(
		count, [](size_t i, void *context) { (*static_cast<Body *>(context))(i); }, &body,
		width);
}
} // namespace rekindle
#endif

#endif
