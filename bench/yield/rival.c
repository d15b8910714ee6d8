// Runs a program's main, renamed to subject_main, as a task beside a rival that spoils every
// register whenever it gets a turn. Standard error gets the number of turns, and of counted loads.
#include <rekindle/co.h>

#include <stdint.h>
#include <stdio.h>

int subject_main(void);

uint64_t counted_loads;
static uint64_t turns;
static int status;

static void subject(void *unused)
{
	(void)unused;
	status = subject_main();
}

#define EACH_OF_8 "0, 1, 2, 3, 4, 5, 6, 7"
#define EACH_OF_16 EACH_OF_8 ", 8, 9, 10, 11, 12, 13, 14, 15"
#define EACH_OF_32 EACH_OF_16 ", 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"

// The rival itself keeps nothing in these registers across the call that follows.
static void spoil_vectors(void)
{
	static const char junk[64] =
		"Neither zeros nor ones, and no number that a program would hold.";
	if (__builtin_cpu_supports("avx512bw"))
		__asm__ volatile(".irp n, " EACH_OF_32 "\n vmovups %0, %%zmm\\n\n .endr\n"
				 ".irp n, " EACH_OF_8 "\n kmovq %0, %%k\\n\n .endr"
				 :
				 : "m"(junk));
	else if (__builtin_cpu_supports("avx"))
		__asm__ volatile(".irp n, " EACH_OF_16 "\n vmovups %0, %%ymm\\n\n .endr"
				 :
				 : "m"(junk));
	else
		__asm__ volatile(".irp n, " EACH_OF_16 "\n movups %0, %%xmm\\n\n .endr"
				 :
				 : "m"(junk));
	// This overflows the x87 stack unless it is empty.
	__asm__ volatile(".rept 8\n fldpi\n .endr\n .rept 8\n fstp %st(0)\n .endr");
}

__attribute__((flatten)) static void rival(void *unused)
{
	(void)unused;
	while (rk_co_primaries_left() > 1) {
		turns++;
		spoil_vectors();
		__asm__ volatile(
			".irp reg, rbx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
			"mov $-12345, %%\\reg\n .endr"
			:
			:
			: "rbx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
			  "r15");
		rk_co_yield();
	}
}

int main(void)
{
	if (rk_co_set_stack_size(8 << 20) || rk_co_add_primary(subject, NULL) ||
	    rk_co_add_primary(rival, NULL) || rk_co_run())
		return 1;
	fprintf(stderr, "%lu turns, %lu loads\n", turns, counted_loads);
	return status;
}
