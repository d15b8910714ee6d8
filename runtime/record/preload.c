// The library that `rekindle record` preloads. It gives each thread a timer, and a stack for the
// handler, so that a sample needs no room on the thread's own. These are the only functions that it
// puts in front of the C library's: two that make threads, and two that could reveal that stack.
#include "isa/machine.h"
#include "sample.h"
#include "system.h"
#include "timer.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <threads.h>

#define EXPORTED __attribute__((visibility("default")))
// The function of that name in the next library. Other libraries may call it before we have
// started.
#define NEXT(name) \
	({ \
		static void *_Atomic next; \
		if (!next) \
			next = dlsym(RTLD_NEXT, #name); \
		(__typeof__(&(name)))next; \
	})

enum {
	// A handler of the program's that asks for an alternate stack, and has none, runs here too.
	STACK_BYTES = 256 << 10,
	HANDLER_BYTES = 3072, // ours, beside the kernel's frame
};

#define TIMER_BIT (1UL << (TIMER_SIGNAL - 1))

static struct rk_channel *channel;
static pthread_key_t ending;
static __thread __attribute__((tls_model("initial-exec"))) struct {
	char *stack;
	bool paused; // while the program's alternate stack is too small for a sample
} own;

static struct rk_channel *open_channel(void)
{
	const char *path = secure_getenv(RK_CHANNEL_VARIABLE);
	long file = path ? SYSTEM(open, path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
	if (file < 0)
		return NULL;
	struct stat status = {0};
	SYSTEM(fstat, file, &status);
	long address = (size_t)status.st_size > sizeof(struct rk_channel)
			       ? SYSTEM(mmap, 0, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED,
					file, 0)
			       : -1;
	SYSTEM(close, file);
	if (address < 0)
		return NULL;
	struct rk_channel *opened = as_pointer((uint64_t)address);
	if (opened->magic == RK_CHANNEL_MAGIC && !opened->stopped)
		return opened;
	SYSTEM(munmap, address, status.st_size);
	return NULL;
}

static bool is_ours(const stack_t *stack)
{
	return own.stack && stack->ss_sp == own.stack + PAGE_BYTES;
}

static void use_own_stack(void)
{
	stack_t now = {0};
	SYSTEM(sigaltstack, 0, &now);
	if (now.ss_flags & SS_DISABLE)
		SYSTEM(sigaltstack,
		       (&(stack_t){own.stack + PAGE_BYTES, 0, STACK_BYTES - PAGE_BYTES}));
}

static void start_thread(void)
{
	long address = SYSTEM(mmap, 0, STACK_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
	if (address < 0) {
		channel->failed_threads++;
		return;
	}
	own.stack = as_pointer((uint64_t)address);
	SYSTEM(mprotect, own.stack, PAGE_BYTES, PROT_NONE);
	use_own_stack();
	pthread_setspecific(ending, own.stack);
	sample_handle_signal();
	timer_start(channel);
}

static void end_thread(void *stack)
{
	timer_stop();
	stack_t now = {0};
	SYSTEM(sigaltstack, 0, &now);
	if (!is_ours(&now) || SYSTEM(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}) == 0)
		SYSTEM(munmap, stack, STACK_BYTES);
	own.stack = NULL;
}

static void after_fork(void)
{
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
	// glibc installs its own handler of our signal as it makes the first thread.
	if (__libc_single_threaded)
		timer_stop();
	return copy;
}

static void after_creating(struct start *start, bool failed)
{
	if (failed)
		SYSTEM(munmap, start, PAGE_BYTES);
	sample_handle_signal();
	if (own.stack && !own.paused)
		timer_start(channel);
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

// An alternate stack may have room for only one signal, so samples wait while a handler runs there.
// A handler with SA_NODEFER is left alone: it may well end in longjmp, which would keep its mask.
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction masked;
	if (channel && action && (action->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK) {
		masked = *action;
		masked.sa_mask.__val[0] |= TIMER_BIT;
		action = &masked;
	}
	int status = NEXT(sigaction)(number, action, old);
	if (channel && status == 0 && old)
		old->sa_mask.__val[0] &= ~TIMER_BIT;
	return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// AddressSanitizer would refuse to start behind a preloaded library.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORTED const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
