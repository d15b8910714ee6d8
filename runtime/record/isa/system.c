#include "system.h"

#include <linux/audit.h>

enum {
	HAS_RESTORER = 0x04000000
};

const uint32_t system_architecture = AUDIT_ARCH_X86_64;

#define FUNCTION(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"

__asm__(".pushsection .text\n" FUNCTION(system_enter) //
	"	mov %rdi, %rax\n"
	"	mov 40(%rsi), %r9\n"
	"	mov 32(%rsi), %r8\n"
	"	mov 24(%rsi), %r10\n"
	"	mov 16(%rsi), %rdx\n"
	"	mov (%rsi), %rdi\n"
	"	mov 8(%rsi), %rsi\n"
	"	syscall\n" FUNCTION(system_call_site) //
	"	ret\n"
	".popsection");

// A sanitizer replaces the C library's two, and would blame the program for what a burst reads.
__asm__(".pushsection .text\n" FUNCTION(memcpy) //
	"	mov %rdi, %rax\n"
	"	mov %rdx, %rcx\n"
	"	rep movsb\n"
	"	ret\n" FUNCTION(memset) //
	"	mov %rdi, %r8\n"
	"	mov %esi, %eax\n"
	"	mov %rdx, %rcx\n"
	"	rep stosb\n"
	"	mov %r8, %rax\n"
	"	ret\n"
	".popsection");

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

bool system_handle(int number, void *handler, unsigned long flags)
{
	struct system_action action = {handler, flags | HAS_RESTORER, leave_handler, UINT64_MAX};
	return SYSTEM(rt_sigaction, number, &action, 0, KERNEL_MASK_BYTES) == 0;
}
