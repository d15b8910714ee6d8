// The signal handler that turns an interruption into a burst.
#pragma once

#include "record/channel.h"

#include <stdbool.h>

// Call it once, before the rest.
void sample_prepare(struct rk_channel *shared);
// Installs the handler, unless it is in place. What it displaces gets the signals that no timer
// sent. Returns false if a filter forbids it.
bool sample_handle_signal(void);
// For the child of a fork, in which no other thread is in the middle of a burst.
void sample_after_fork(void);
