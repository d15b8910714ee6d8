// What the signal handler uses in place of the C library, whose functions set errno and may be
// replaced by the program.
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

enum {
	PAGE_BYTES = 4096,
	KERNEL_MASK_BYTES = 8 // of a set of signals
};

// isa/system.c. Returns the negated error number on failure.
long system_call(long number, long a, long b, long c, long d, long e, long f);
#define SYSTEM_(number, a, b, c, d, e, f, ...) \
	system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM(name, ...) SYSTEM_(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)

// The kernel's form of struct sigaction.
struct system_action {
	void *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

// Handles a signal that the C library keeps from programs, with all others blocked.
void system_handle(int number, void *handler, unsigned long flags);

static inline void *as_pointer(uint64_t address)
{
	return (void *)address; // NOLINT(performance-no-int-to-ptr): addresses come from registers
}
