// What the signal handler uses in place of the C library, whose functions set errno and may be
// replaced by the program.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum {
	PAGE_BYTES = 4096,
	KERNEL_MASK_BYTES = 8, // of a set of signals
	NUM_ARGUMENTS = 6,     // of a system call
};

// Returns the negated error number on failure. A call that one of the program's seccomp filters
// would not let through is not made, and gives -EPERM.
long system_call(long number, const long arguments[NUM_ARGUMENTS]);
#define SYSTEM_(number, a, b, c, d, e, f, ...) \
	system_call(number, (const long[]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), \
					   (long)(f)})
#define SYSTEM(name, ...) SYSTEM_(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)

// It is asked once for each thread, since a filter may forbid that later.
long system_thread_id(void);
void system_after_fork(void);

// A thread is busy from its look at the filters until it has made the call. One that puts a filter
// on all threads waits for that to end.
void system_begin_busy(void);
void system_end_busy(void);
void system_wait_until_idle(void);

// The kernel's form of struct sigaction.
struct system_action {
	void *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

// The rest is in isa/system.c.

// Handles a signal that the C library keeps from programs, with all others blocked.
bool system_handle(int number, void *handler, unsigned long flags);
// Makes the call whatever the filters say. They see it come from `system_call_site`.
long system_enter(long number, const long arguments[NUM_ARGUMENTS]);
extern const char system_call_site[] __attribute__((visibility("hidden")));
extern const uint32_t system_architecture; // as a filter sees it

static inline void *as_pointer(uint64_t address)
{
	return (void *)address; // NOLINT(performance-no-int-to-ptr): addresses come from registers
}
