// Neither kind of timer can interrupt a system call.
//
// A POSIX timer on CPU time fires at each tick of the kernel, on the way back to the program, and a
// tick is a sample if a random interval has run out. It needs no descriptor and no permission.
//
// Higher rates take their samples from a perf event that counts only time outside the kernel. It
// fires once, and is set again after the burst. Its descriptor lies far above the program's own,
// and a mapping keeps it alive if the program closes that. The ticks go on, since only they find
// the thread on its way back from a system call.
#include "timer.h"

#include "filters.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum {
	NANOSECONDS = 1000000000,
	TIMER_UNIT = 1000,	 // nanoseconds; each tick finds that many of them have run out
	MOST_OWED = 4,		 // samples that later ticks may catch up on
	USUAL_TICK = 4000000,	 // nanoseconds; for when a filter forbids asking
	HIGH_DESCRIPTORS = 4096, // end here, or at the limit; events take the last quarter
};

static THREAD_LOCAL struct {
	bool has_ticks, has_event;
	int id, event; // of the timer; the event's descriptor
	uint64_t event_id, random;
	int64_t left; // nanoseconds of ticks until the next sample
	long mapping;
} timer;

static uint64_t period, tick; // in nanoseconds

static uint64_t random_below(uint64_t limit)
{
	timer.random = timer.random * 6364136223846793005U + 1442695040888963407U;
	return (timer.random >> 32) * limit >> 32;
}

static uint64_t next_interval(void)
{
	return period / 2 + random_below(period);
}

// Returns 0 or an error.
static long start_ticks(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
	event._sigev_un._tid = (pid_t)system_thread_id();
	long status = SYSTEM(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer.id);
	if (status != 0)
		return status;
	timer.has_ticks = true;
	timer.left = (int64_t)random_below(period);
	struct itimerspec always = {{.tv_nsec = TIMER_UNIT}, {.tv_nsec = TIMER_UNIT}};
	return SYSTEM(timer_settime, timer.id, 0, &always);
}

static long move_high(long descriptor)
{
	struct rlimit limit = {0};
	bool known = SYSTEM(getrlimit, RLIMIT_NOFILE, &limit) == 0;
	rlim_t end = limit.rlim_cur < HIGH_DESCRIPTORS ? limit.rlim_cur : HIGH_DESCRIPTORS;
	long high = known ? SYSTEM(fcntl, descriptor, F_DUPFD_CLOEXEC, end - end / 4) : -1;
	SYSTEM(close, descriptor);
	return high;
}

static bool start_event(void)
{
	// Static, since a handler that comes here may have little stack.
	static const struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = NANOSECONDS,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	long event = SYSTEM(perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (event < 0 || (event = move_high(event)) < 0)
		return false;
	struct f_owner_ex owner = {F_OWNER_TID, (pid_t)system_thread_id()};
	if (SYSTEM(fcntl, event, F_SETSIG, TIMER_SIGNAL) != 0 ||
	    SYSTEM(fcntl, event, F_SETOWN_EX, &owner) != 0 ||
	    SYSTEM(fcntl, event, F_SETFL, O_ASYNC) != 0 ||
	    SYSTEM(ioctl, event, PERF_EVENT_IOC_ID, &timer.event_id) != 0) {
		SYSTEM(close, event);
		return false;
	}
	timer.mapping = SYSTEM(mmap, 0, PAGE_BYTES, PROT_READ, MAP_SHARED, event, 0);
	timer.event = (int)event;
	timer.has_event = true;
	uint64_t first = 1 + random_below(period);
	SYSTEM(ioctl, event, PERF_EVENT_IOC_PERIOD, &first);
	SYSTEM(ioctl, event, PERF_EVENT_IOC_REFRESH, 1);
	return true;
}

void timer_start(struct rk_channel *channel)
{
	if (timer.has_ticks || timer.has_event || !filters_allow(SYS_rt_sigreturn, NULL))
		return;
	struct timespec time = {0};
	if (!period) {
		SYSTEM(clock_getres, CLOCK_MONOTONIC_COARSE, &time);
		tick = time.tv_nsec ? (uint64_t)time.tv_nsec : USUAL_TICK;
		period = NANOSECONDS / channel->frequency;
	}
	SYSTEM(clock_gettime, CLOCK_MONOTONIC, &time);
	timer.random = (uint64_t)time.tv_nsec ^ (uint64_t)&timer;
	channel->slow_threads += period < tick && !start_event();
	long status = start_ticks();
	channel->failed_threads += status != 0 && status != -EPERM && !timer.has_event;
}

// The program may have closed the descriptor, and opened another under its number.
static bool owns_descriptor(void)
{
	uint64_t id = 0;
	return timer.has_event && SYSTEM(ioctl, timer.event, PERF_EVENT_IOC_ID, &id) == 0 &&
	       id == timer.event_id;
}

void timer_forget(void)
{
	if (owns_descriptor())
		SYSTEM(close, timer.event);
	timer.has_ticks = timer.has_event = false;
}

static void stop_event(void)
{
	if (owns_descriptor()) {
		SYSTEM(ioctl, timer.event, PERF_EVENT_IOC_DISABLE, 0);
		SYSTEM(close, timer.event);
	}
	if (timer.has_event && timer.mapping > 0)
		SYSTEM(munmap, timer.mapping, PAGE_BYTES);
	timer.has_event = false;
}

void timer_stop(void)
{
	uint64_t all = UINT64_MAX, mask = 0;
	bool blocked = SYSTEM(rt_sigprocmask, SIG_BLOCK, &all, &mask, KERNEL_MASK_BYTES) == 0;
	if (timer.has_ticks && SYSTEM(timer_delete, timer.id) == 0)
		timer.has_ticks = false;
	stop_event();
	if (blocked)
		SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, 0, KERNEL_MASK_BYTES);
}

bool timer_draw(uint32_t lots)
{
	return random_below(lots) == 0;
}

bool timer_sent(const siginfo_t *info)
{
	return info->si_code == SI_TIMER || info->si_code > 0;
}

bool timer_is_due(const siginfo_t *info)
{
	if (timer.has_event)
		return info->si_code != SI_TIMER;
	// On a busy machine, ticks can keep missing a thread that runs in short spells.
	int64_t passed = TIMER_UNIT * (1 + (int64_t)info->si_overrun);
	if (passed < 2 * (int64_t)tick)
		passed = (int64_t)tick;
	if (!timer.has_ticks || (timer.left -= passed) >= 0)
		return false;
	timer.left += (int64_t)next_interval();
	if (timer.left < -MOST_OWED * (int64_t)period)
		timer.left = -MOST_OWED * (int64_t)period;
	return true;
}

void timer_resume(const siginfo_t *info)
{
	if (!timer.has_event || info->si_code == SI_TIMER)
		return;
	if (!owns_descriptor()) {
		stop_event();
		start_event();
		return;
	}
	uint64_t next = next_interval();
	SYSTEM(ioctl, timer.event, PERF_EVENT_IOC_PERIOD, &next);
	SYSTEM(ioctl, timer.event, PERF_EVENT_IOC_REFRESH, 1);
}
