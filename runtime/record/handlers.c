// Keeps the program's signal handlers off the stack that is there for samples.
//
// A handler with SA_ONSTACK runs on its thread's alternate stack, or on the ordinary one if there
// is none. But the kernel sees ours. So such a handler is entered through `handler_entry`, which
// moves the signal's frame to where the kernel would have put it, and then jumps to the handler.
#include "isa/handler.h"
#include "preload.h"
#include "system.h"
#include "timer.h"

#define TIMER_BIT (1UL << (TIMER_SIGNAL - 1))

static void *_Atomic handlers[NSIG]; // the program's, where the kernel has `handler_entry`

struct handler_jump handler_prepare(int number, ucontext_t *context, uint64_t frame)
{
	uint64_t end = preload_stack_end(frame);
	bool moves = end && handler_is_frame(frame, context) &&
		     !preload_stack_end(handler_interrupted_stack(context));
	return (struct handler_jump){handlers[number],
				     moves ? handler_move_frame(frame, end, context) : 0};
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

// An alternate stack may have room for only one signal, so samples wait while a handler runs there.
// The mask of a handler with SA_NODEFER is left alone: it may well end in longjmp, which keeps it.
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (number <= 0 || number >= NSIG)
		return NEXT(sigaction)(number, action, old);
	void *before = handlers[number];
	struct sigaction ours;
	if (action && action->sa_flags & SA_ONSTACK && action->sa_handler != SIG_DFL &&
	    action->sa_handler != SIG_IGN && action->sa_handler != handler_entry) {
		handlers[number] = (void *)action->sa_handler;
		ours = *action;
		ours.sa_handler = handler_entry;
		ours.sa_mask.__val[0] |= action->sa_flags & SA_NODEFER ? 0 : TIMER_BIT;
		action = &ours;
	}
	int status = NEXT(sigaction)(number, action, old);
	if (status == 0 && old && old->sa_handler == handler_entry) {
		old->sa_handler = (sighandler_t)before;
		old->sa_mask.__val[0] &= ~TIMER_BIT;
	}
	return status;
}

// These return the handler that they replace. Strict ISO C calls the second.
#define SETS_HANDLER(name) \
	EXPORTED sighandler_t name(int number, sighandler_t handler) \
	{ \
		sighandler_t old = NEXT(name)(number, handler); \
		return old == handler_entry ? (sighandler_t)handlers[number] : old; \
	}

SETS_HANDLER(signal)
SETS_HANDLER(__sysv_signal)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
