// Undoes what a stop did to the system call that a thread was in.
#pragma once

#include "tracer/isa/registers.h"

// A transfer that a stop cut short.
struct transfer {
	struct registers registers; // with which it returned
	struct call call;	    // its result is the bytes that have been moved so far
	bool has_entered;	    // the call for the next piece
	bool is_given_up;	    // so it returns after this piece
};

enum mending {
	MEND_NOTHING, // the call had run its course
	MEND_RESTART, // it starts again when the thread goes on
	MEND_TRANSFER // the thread must go on under PTRACE_SYSCALL, to move the rest
};

// For the first stop of a thread that is about to return from `out->call`, with `out->registers`.
enum mending mend_call(pid_t thread, struct transfer *out);
// For each further stop, with its status from waitid. Returns false once the thread has its own
// registers again, and can be let go.
bool mend_transfer(pid_t thread, int status, struct transfer *transfer);
