// A clock of the calling thread's CPU time, which signals that thread at random intervals.
#pragma once

#include "record/channel.h"

#include <signal.h>
#include <stdbool.h>

// glibc keeps this signal for setuid. It lets no program handle, block or wait for it, and it is in
// no set that sigfillset makes, so a program's own signals and masks are not touched.
enum {
	TIMER_SIGNAL = 33
};

// Does nothing if it is running.
void timer_start(struct rk_channel *channel);
void timer_stop(void);
// For the child of a fork, which has its parent's descriptors but none of its timers.
void timer_forget(void);

// These are for the handler. The first says whether the signal came from a timer at all, and the
// second whether it should be a sample. The clock then stands until the third.
bool timer_sent(const siginfo_t *info);
bool timer_is_due(const siginfo_t *info);
// Returns true one time in that many.
bool timer_draw(uint32_t lots);
void timer_resume(const siginfo_t *info);
