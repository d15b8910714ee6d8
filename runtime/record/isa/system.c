#include "system.h"

enum {
	HAS_RESTORER = 0x04000000
};

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long fourth __asm__("r10") = d;
	register long fifth __asm__("r8") = e;
	register long sixth __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
			 : "rcx", "r11", "memory");
	return number;
}

// Unwinders know a signal's frame by these very bytes.
void leave_handler(void);
__asm__(".pushsection .text\n"
	"	nop\n"
	".globl leave_handler\n"
	".hidden leave_handler\n"
	"leave_handler:\n"
	"	movq $15, %rax\n"
	"	syscall\n"
	".popsection");

void system_handle(int number, void *handler, unsigned long flags)
{
	struct system_action action = {handler, flags | HAS_RESTORER, leave_handler, UINT64_MAX};
	SYSTEM(rt_sigaction, number, &action, 0, KERNEL_MASK_BYTES);
}
