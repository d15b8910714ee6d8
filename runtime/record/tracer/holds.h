// Stops a thread, takes a burst from it and lets it go.
#pragma once

#include "outlet.h"
#include "tracer/family.h"

// Call it once, before the rest, with SIGCHLD blocked.
void holds_prepare(struct rk_channel *channel);
// Asks the thread to stop, unless it has been asked. It does so when it next runs, and SIGCHLD
// tells of that. It gives a sample if it had a processor at `moment`. Returns whether it was asked
// now.
bool holds_take(struct process *process, pid_t thread, int64_t moment);
// Deals with the threads that have stopped. Returns whether any are still traced.
bool holds_serve(void);
// Makes the calls that are being completed return what they have moved. It may need repeating.
void holds_give_up(void);
// How many threads had a processor, since this was last asked.
unsigned holds_count_running(void);
