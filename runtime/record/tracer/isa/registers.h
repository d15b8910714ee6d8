// The registers of a thread that ptrace has stopped.
#pragma once

#include "isa/machine.h"

#include <sys/types.h>
#include <sys/user.h>

struct registers {
	struct user_regs_struct general;
};

struct call {
	long number, result;
	uint64_t arguments[NUM_ARGUMENTS];
};

bool registers_read(pid_t thread, struct registers *out);
void registers_write(pid_t thread, const struct registers *registers);
// Whether the thread was in a system call, and not in its own code.
bool registers_in_kernel(const struct registers *registers);
// Gives the system call that the thread is about to return from, if there is one.
bool registers_call(const struct registers *registers, struct call *out);
void registers_set_result(struct registers *registers, long result);
// Goes back to the instruction of that system call, which is now to make the given one.
void registers_call_again(struct registers *registers, const struct call *call);
uint64_t registers_stack(const struct registers *registers);
// Gives the emulator these registers, and the thread's vectors.
bool registers_load(pid_t thread, const struct registers *registers, struct machine *m);
