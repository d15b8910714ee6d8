// A frame holds the handler's return address, the context, the signal's details and the vector
// registers. Only the context's pointer to the last depends on where the frame lies.
#include "isa/handler.h"

#include "system.h"

#include <string.h>

enum {
	RED_ZONE = 128,	      // bytes below the stack pointer that a function may use
	FRAME_ALIGNMENT = 64, // of the vector registers
};

__asm__(".pushsection .text\n"
	".globl handler_entry\n"
	".hidden handler_entry\n"
	"handler_entry:\n"
	"	.cfi_startproc\n"
	"	endbr64\n"
	"	push %rdi\n"
	"	push %rsi\n"
	"	push %rdx\n"
	"	.cfi_adjust_cfa_offset 24\n"
	"	mov %rdx, %rsi\n"
	"	lea 24(%rsp), %rdx\n"
	"	call handler_prepare\n"
	"	mov %rax, %r11\n"
	"	mov %rdx, %rcx\n"
	"	pop %rdx\n"
	"	pop %rsi\n"
	"	pop %rdi\n"
	"	.cfi_adjust_cfa_offset -24\n"
	"	add %rcx, %rsi\n"
	"	add %rcx, %rdx\n"
	"	add %rcx, %rsp\n"
	"	xor %eax, %eax\n"
	"	jmp *%r11\n"
	"	.cfi_endproc\n"
	".popsection");

bool handler_is_frame(uint64_t frame, const ucontext_t *context)
{
	return (uint64_t)context == frame + sizeof(void *);
}

uint64_t handler_interrupted_stack(const ucontext_t *context)
{
	return (uint64_t)context->uc_mcontext.gregs[REG_RSP];
}

uint64_t handler_move_frame(uint64_t frame, uint64_t end, ucontext_t *context)
{
	uint64_t distance =
		(handler_interrupted_stack(context) - RED_ZONE - end) & -(uint64_t)FRAME_ALIGNMENT;
	context->uc_mcontext.fpregs = as_pointer((uint64_t)context->uc_mcontext.fpregs + distance);
	memcpy(as_pointer(frame + distance), as_pointer(frame), end - frame);
	return distance;
}
