// System calls and segment registers.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

// Failures are small negative numbers.
static inline int64_t rk_system(int64_t number, int64_t a, int64_t b, int64_t c, int64_t d,
				int64_t e, int64_t f)
{
	register int64_t r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

#define RK_CALL_WITH(number, a, b, c, d, e, f, ...) \
	rk_system(number, (int64_t)(a), (int64_t)(b), (int64_t)(c), (int64_t)(d), (int64_t)(e), \
		  (int64_t)(f))
#define RK_CALL(...) RK_CALL_WITH(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline uint64_t rk_thread_pointer(void)
{
	uint64_t pointer;
	__asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

// Only if the kernel has set this bit of AT_HWCAP2.
#define RK_CAN_READ_GS 2

static inline void *rk_read_gs(void)
{
	void *base;
	__asm__ volatile("rdgsbase %0" : "=r"(base));
	return base;
}

static inline void *rk_load_from_gs(uint64_t offset)
{
	void *pointer;
	__asm__ volatile("mov %%gs:(%1), %0" : "=r"(pointer) : "r"(offset));
	return pointer;
}

// Whether each instruction of this thread raises SIGTRAP. Returns the old setting.
bool rk_set_stepping(bool on);

// In one instruction, which no signal can split.
static inline void rk_increment(uint64_t *count)
{
	__asm__("incq %0" : "+m"(*count));
}
