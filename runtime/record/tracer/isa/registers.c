#include "tracer/isa/registers.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	LONG_MODE = 0x33,  // the code segment of 64-bit programs
	SYSCALL_BYTES = 2, // of the instruction
	XSAVE_BYTES = 4096 // as far as the last vector
};

bool registers_read(pid_t thread, struct registers *out)
{
	return ptrace(PTRACE_GETREGS, thread, NULL, &out->general) == 0;
}

void registers_write(pid_t thread, const struct registers *registers)
{
	ptrace(PTRACE_SETREGS, thread, NULL, &registers->general);
}

bool registers_in_kernel(const struct registers *registers)
{
	return (int64_t)registers->general.orig_rax >= 0;
}

// `syscall` leaves the address behind it in rcx. If the thread is elsewhere, then the kernel has
// already set up a handler or a restart.
bool registers_call(const struct registers *registers, struct call *out)
{
	const struct user_regs_struct *r = &registers->general;
	*out = (struct call){
		(long)r->orig_rax, (long)r->rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
	return registers_in_kernel(registers) && r->cs == LONG_MODE && r->rcx == r->rip;
}

void registers_set_result(struct registers *registers, long result)
{
	registers->general.rax = (uint64_t)result;
}

void registers_call_again(struct registers *registers, const struct call *call)
{
	struct user_regs_struct *r = &registers->general;
	r->rip -= SYSCALL_BYTES;
	r->orig_rax = UINT64_MAX;
	r->rax = (uint64_t)call->number;
	unsigned long long *places[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
	for (int i = 0; i < NUM_ARGUMENTS; i++)
		*places[i] = call->arguments[i];
}

uint64_t registers_stack(const struct registers *registers)
{
	return registers->general.rsp;
}

bool registers_load(pid_t thread, const struct registers *registers, struct machine *m)
{
	const struct user_regs_struct *r = &registers->general;
	static union {
		struct _libc_fpstate start;
		uint8_t bytes[XSAVE_BYTES];
	} area;
	struct iovec room = {&area, sizeof(area)};
	if (r->cs != LONG_MODE)
		return false;
	if (ptrace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &room) == 0)
		machine_mark_extended(area.bytes);
	else if (ptrace(PTRACE_GETFPREGS, thread, NULL, &area) != 0)
		return false;
	const uint64_t values[NGREG] = {
		[REG_RAX] = r->rax, [REG_RCX] = r->rcx,	  [REG_RDX] = r->rdx, [REG_RBX] = r->rbx,
		[REG_RSP] = r->rsp, [REG_RBP] = r->rbp,	  [REG_RSI] = r->rsi, [REG_RDI] = r->rdi,
		[REG_R8] = r->r8,   [REG_R9] = r->r9,	  [REG_R10] = r->r10, [REG_R11] = r->r11,
		[REG_R12] = r->r12, [REG_R13] = r->r13,	  [REG_R14] = r->r14, [REG_R15] = r->r15,
		[REG_RIP] = r->rip, [REG_EFL] = r->eflags};
	ucontext_t context = {.uc_mcontext.fpregs = &area.start};
	memcpy(context.uc_mcontext.gregs, values, sizeof(values));
	machine_load(m, &context);
	m->thread_base = r->fs_base;
	return true;
}
