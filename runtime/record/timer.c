// Neither kind of timer can interrupt a system call.
//
// A POSIX timer on CPU time fires at each tick of the kernel, on the way back to the program, and a
// tick is a sample if a random interval has run out. It needs no descriptor and no permission.
//
// Higher rates take a perf event that counts only time outside the kernel. It fires once, and is
// set again after the burst. Its descriptor lies far above the program's own, and a mapping keeps
// it alive if the program closes that.
#include "timer.h"

#include "system.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum {
	NANOSECONDS = 1000000000,
	HIGH_DESCRIPTORS = 4096, // end here, or at the limit; events take the last quarter
};

static __thread __attribute__((tls_model("initial-exec"))) struct {
	enum {
		STOPPED,
		TICKS,
		EVENT
	} kind;
	int id; // of the timer, or the event's descriptor
	uint64_t event_id, random;
	int64_t left; // nanoseconds of ticks until the next sample
	long mapping;
} timer;

static struct rk_channel *settings;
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

static bool start_ticks(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
	event._sigev_un._tid = (pid_t)SYSTEM(gettid, 0);
	if (SYSTEM(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer.id) != 0)
		return false;
	timer.kind = TICKS;
	timer.left = (int64_t)random_below(period);
	struct itimerspec always = {.it_interval.tv_nsec = 1000, .it_value.tv_nsec = 1000};
	return SYSTEM(timer_settime, timer.id, 0, &always) == 0;
}

static long move_high(long descriptor)
{
	struct rlimit limit = {0};
	SYSTEM(getrlimit, RLIMIT_NOFILE, &limit);
	rlim_t end = limit.rlim_cur < HIGH_DESCRIPTORS ? limit.rlim_cur : HIGH_DESCRIPTORS;
	long high = SYSTEM(fcntl, descriptor, F_DUPFD_CLOEXEC, end - end / 4);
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
	struct f_owner_ex owner = {F_OWNER_TID, (pid_t)SYSTEM(gettid, 0)};
	if (SYSTEM(fcntl, event, F_SETSIG, TIMER_SIGNAL) != 0 ||
	    SYSTEM(fcntl, event, F_SETOWN_EX, &owner) != 0 ||
	    SYSTEM(fcntl, event, F_SETFL, O_ASYNC) != 0 ||
	    SYSTEM(ioctl, event, PERF_EVENT_IOC_ID, &timer.event_id) != 0) {
		SYSTEM(close, event);
		return false;
	}
	timer.mapping = SYSTEM(mmap, 0, PAGE_BYTES, PROT_READ, MAP_SHARED, event, 0);
	timer.id = (int)event;
	timer.kind = EVENT;
	uint64_t first = 1 + random_below(period);
	SYSTEM(ioctl, event, PERF_EVENT_IOC_PERIOD, &first);
	SYSTEM(ioctl, event, PERF_EVENT_IOC_REFRESH, 1);
	return true;
}

void timer_start(struct rk_channel *channel)
{
	if (timer.kind != STOPPED)
		return;
	struct timespec time = {0};
	if (!settings) {
		settings = channel;
		period = NANOSECONDS / channel->frequency;
		SYSTEM(clock_getres, CLOCK_MONOTONIC_COARSE, &time);
		tick = (uint64_t)time.tv_nsec;
	}
	SYSTEM(clock_gettime, CLOCK_MONOTONIC, &time);
	timer.random = (uint64_t)time.tv_nsec ^ (uint64_t)&timer;
	if (period < tick && start_event())
		return;
	channel->slow_threads += period < tick;
	channel->failed_threads += !start_ticks();
}

// The program may have closed the descriptor, and opened another under its number.
static bool owns_descriptor(void)
{
	uint64_t id;
	return SYSTEM(ioctl, timer.id, PERF_EVENT_IOC_ID, &id) == 0 && id == timer.event_id;
}

void timer_forget(void)
{
	if (timer.kind == EVENT && owns_descriptor())
		SYSTEM(close, timer.id);
	timer.kind = STOPPED;
}

void timer_stop(void)
{
	uint64_t all = UINT64_MAX, mask;
	SYSTEM(rt_sigprocmask, SIG_BLOCK, &all, &mask, KERNEL_MASK_BYTES);
	if (timer.kind == TICKS)
		SYSTEM(timer_delete, timer.id);
	if (timer.kind == EVENT && owns_descriptor())
		SYSTEM(ioctl, timer.id, PERF_EVENT_IOC_DISABLE, 0);
	if (timer.kind == EVENT && timer.mapping > 0)
		SYSTEM(munmap, timer.mapping, PAGE_BYTES);
	timer_forget();
	SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, 0, KERNEL_MASK_BYTES);
}

bool timer_sent(const siginfo_t *info)
{
	return info->si_code == SI_TIMER || info->si_code > 0;
}

bool timer_is_due(void)
{
	if (timer.kind != TICKS)
		return timer.kind == EVENT;
	if ((timer.left -= (int64_t)tick) >= 0)
		return false;
	timer.left += (int64_t)next_interval();
	return true;
}

void timer_resume(void)
{
	if (timer.kind != EVENT)
		return;
	if (!owns_descriptor()) {
		timer_stop();
		timer_start(settings);
		return;
	}
	uint64_t next = next_interval();
	SYSTEM(ioctl, timer.id, PERF_EVENT_IOC_PERIOD, &next);
	SYSTEM(ioctl, timer.id, PERF_EVENT_IOC_REFRESH, 1);
}
