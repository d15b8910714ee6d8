// The library that `rekindle record` preloads. It gives each thread a timer, and a stack for the
// handler, so that a sample needs no room on the thread's own. It stands in front of the C
// library's functions that make threads, and of the one that could reveal that stack.
#include "preload.h"

#include "filters.h"
#include "isa/machine.h"
#include "sample.h"
#include "timer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <threads.h>

enum {
	// The program's handlers start here too, and one that interrupts that start stays here.
	STACK_BYTES = 256 << 10,
	HANDLER_BYTES = 3072, // ours, beside the kernel's frame
};

static struct rk_channel *channel;
static pthread_key_t ending;
static THREAD_LOCAL struct {
	char *stack;
	bool paused; // while there is no alternate stack with room for a sample
} own;

// The process may have a filter that is not known yet, so this makes only calls that the loader
// has.
static struct rk_channel *open_channel(void)
{
	const char *path = secure_getenv(RK_CHANNEL_VARIABLE);
	long file =
		path ? SYSTEM(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
		     : -1;
	if (file < 0)
		return NULL;
	struct rk_channel_header header = {0};
	SYSTEM(read, file, &header, sizeof(header));
	long address =
		header.magic == RK_CHANNEL_MAGIC
			? SYSTEM(mmap, 0, header.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
			: -1;
	SYSTEM(close, file);
	if (address < 0)
		return NULL;
	struct rk_channel *opened = as_pointer((uint64_t)address);
	if (!opened->stopped && filters_prepare(opened))
		return opened;
	opened->confined++;
	SYSTEM(munmap, address, header.size);
	return NULL;
}

uint64_t preload_stack_end(uint64_t address)
{
	uint64_t start = (uint64_t)own.stack;
	return start && address - start < STACK_BYTES ? start + STACK_BYTES : 0;
}

static bool is_ours(const stack_t *stack)
{
	return own.stack && stack->ss_sp == own.stack + PAGE_BYTES;
}

// Returns whether the thread has an alternate stack now.
static bool use_own_stack(void)
{
	stack_t now = {0}, ours = {own.stack + PAGE_BYTES, 0, STACK_BYTES - PAGE_BYTES};
	return SYSTEM(sigaltstack, 0, &now) == 0 &&
	       (!(now.ss_flags & SS_DISABLE) || SYSTEM(sigaltstack, &ours) == 0);
}

static void start_thread(void)
{
	long address = SYSTEM(mmap, 0, STACK_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
	if (address < 0) {
		channel->failed_threads += address != -EPERM;
		return;
	}
	own.stack = as_pointer((uint64_t)address);
	SYSTEM(mprotect, own.stack, PAGE_BYTES, PROT_NONE);
	pthread_setspecific(ending, own.stack);
	own.paused = !use_own_stack() || !sample_handle_signal();
	if (!own.paused)
		timer_start(channel);
}

static void end_thread(void *stack)
{
	timer_stop();
	stack_t now = {0};
	if (SYSTEM(sigaltstack, 0, &now) != 0)
		return;
	if (!is_ours(&now) || SYSTEM(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}) == 0)
		SYSTEM(munmap, stack, STACK_BYTES);
	own.stack = NULL;
}

static void after_fork(void)
{
	system_after_fork();
	sample_after_fork();
	timer_forget();
	if (own.stack && !own.paused)
		timer_start(channel);
}

static void start_process(void)
{
	int saved = errno;
	struct rk_channel *opened = open_channel();
	if (opened && pthread_key_create(&ending, end_thread) == 0) {
		channel = opened;
		channel->processes++;
		sample_prepare(channel);
		pthread_atfork(NULL, NULL, after_fork);
		start_thread();
	}
	errno = saved;
}

// Another library's constructor may make a thread before ours has run.
static __attribute__((constructor)) void start_once(void)
{
	static atomic_flag started = ATOMIC_FLAG_INIT;
	if (!atomic_flag_test_and_set(&started))
		start_process();
}

struct rk_channel *preload_start(void)
{
	start_once();
	return channel;
}

// glibc installs its own handler of our signal as it makes the first thread.
static void before_first_thread(void)
{
	if (__libc_single_threaded)
		timer_stop();
}

static void take_signal_back(void)
{
	if (sample_handle_signal() && own.stack && !own.paused)
		timer_start(channel);
}

struct start {
	void *(*posix)(void *);
	int (*standard)(void *);
	void *argument;
};

// Not from malloc, whose first use in a thread would give that thread an arena.
static struct start *new_start(struct start start)
{
	start_once();
	long address = channel && !channel->stopped
			       ? SYSTEM(mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1)
			       : -1;
	if (address < 0)
		return NULL;
	struct start *copy = as_pointer((uint64_t)address);
	*copy = start;
	before_first_thread();
	return copy;
}

static void after_creating(struct start *start, bool failed)
{
	if (failed)
		SYSTEM(munmap, start, PAGE_BYTES);
	take_signal_back();
}

static struct start begin(struct start *given)
{
	struct start start = *given;
	SYSTEM(munmap, given, PAGE_BYTES);
	start_thread();
	return start;
}

static void *run_posix_thread(void *given)
{
	struct start start = begin(given);
	return start.posix(start.argument);
}

static int run_standard_thread(void *given)
{
	struct start start = begin(given);
	return start.standard(start.argument);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*function)(void *), void *argument)
{
	struct start *start = new_start((struct start){.posix = function, .argument = argument});
	if (!start)
		return NEXT(pthread_create)(thread, attributes, function, argument);
	int status = NEXT(pthread_create)(thread, attributes, run_posix_thread, start);
	after_creating(start, status != 0);
	return status;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
	struct start *start = new_start((struct start){.standard = function, .argument = argument});
	if (!start)
		return NEXT(thrd_create)(thread, function, argument);
	int status = NEXT(thrd_create)(thread, run_standard_thread, start);
	after_creating(start, status != thrd_success);
	return status;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
	if (!own.stack)
		return NEXT(sigaltstack)(stack, old);
	if (stack)
		timer_stop();
	int status = NEXT(sigaltstack)(stack, old);
	if (status == 0 && old && is_ours(old))
		*old = (stack_t){.ss_flags = SS_DISABLE};
	if (stack) {
		use_own_stack();
		stack_t now = {0};
		SYSTEM(sigaltstack, 0, &now);
		own.paused = now.ss_size < machine_frame_bytes() + HANDLER_BYTES;
		if (own.paused)
			channel->cramped_threads++;
		else
			timer_start(channel);
	}
	return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// In these, glibc may make a thread for itself. None takes more than four integers or pointers.
#define MAKES_THREAD(name) \
	EXPORTED int own_##name(long a, long b, long c, long d) __asm__(#name); \
	int own_##name(long a, long b, long c, long d) \
	{ \
		static void *_Atomic next; \
		if (!next) \
			next = dlsym(RTLD_NEXT, #name); \
		bool is_first = __libc_single_threaded && preload_start() && !channel->stopped; \
		if (is_first) \
			before_first_thread(); \
		int status = ((__typeof__(&own_##name))next)(a, b, c, d); \
		if (is_first) \
			take_signal_back(); \
		return status; \
	}

MAKES_THREAD(aio_fsync)
MAKES_THREAD(aio_fsync64)
MAKES_THREAD(aio_read)
MAKES_THREAD(aio_read64)
MAKES_THREAD(aio_write)
MAKES_THREAD(aio_write64)
MAKES_THREAD(getaddrinfo_a)
MAKES_THREAD(lio_listio)
MAKES_THREAD(lio_listio64)
MAKES_THREAD(mq_notify)
MAKES_THREAD(timer_create)
