// These call a task's function and keep nothing in a register meanwhile. The tool relies on that: a
// yield in a function that only the library calls need not save its caller's registers.
#include "../scheduler.h"

#define FUNCTION(name, code) \
	__asm__(".pushsection .text\n.p2align 5\n.globl " name "\n.hidden " name "\n" \
		".type " name ", @function\n" name ":\n.cfi_startproc\n" \
		".irp reg, rbx, rbp, r12, r13, r14, r15, rdi\n" \
		"push %\\reg\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %\\reg, 0\n.endr\n" code \
		".irp reg, rdi, r15, r14, r13, r12, rbp, rbx\n" \
		"pop %\\reg\n.cfi_adjust_cfa_offset -8\n.cfi_restore %\\reg\n.endr\n" \
		"ret\n.cfi_endproc\n.size " name ", . - " name "\n.popsection")

FUNCTION("rk_co_call", "call *%rsi\n");

FUNCTION("rk_co_call_body", "call *%rdx\n");

FUNCTION("rk_co_work", "jmp 2f\n"
		       ".p2align 5\n"
		       "1: lea 1(%rdi), %rcx\n"
		       "mov %rcx, (%rax)\n"
		       "mov 24(%rax), %rsi\n"
		       "call *16(%rax)\n"
		       "2: mov (%rsp), %rax\n"
		       "mov (%rax), %rdi\n"
		       "cmp 8(%rax), %rdi\n"
		       "jb 1b\n");
