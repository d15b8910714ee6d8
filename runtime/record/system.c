#include "system.h"

#include "filters.h"

#include <errno.h>

enum {
	MOST_SPINS = 1 << 28 // about 0.1 s; the busy thread may be the one that waits
};

static atomic_int busy;
static THREAD_LOCAL long thread_id;

void system_begin_busy(void)
{
	busy++;
}

void system_end_busy(void)
{
	busy--;
}

void system_wait_until_idle(void)
{
	for (int spins = 0; busy > 0 && spins < MOST_SPINS; spins++)
		continue;
}

long system_call(long number, const long arguments[NUM_ARGUMENTS])
{
	system_begin_busy();
	long result = filters_allow(number, arguments) ? system_enter(number, arguments) : -EPERM;
	system_end_busy();
	return result;
}

long system_thread_id(void)
{
	if (!thread_id)
		thread_id = SYSTEM(gettid, 0);
	return thread_id;
}

void system_after_fork(void)
{
	busy = 0;
	thread_id = 0;
}
