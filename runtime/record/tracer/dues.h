// Keeps count of the samples that each thread is owed for its CPU time.
#pragma once

#include "tracer/proc.h"

// Starts a look at all threads, at `moment`. Both are in nanoseconds.
void dues_begin_look(int64_t moment, double usual_interval);
// For each thread in that look, with its `user_time`.
void dues_note_time(pid_t pid, pid_t thread, int64_t user_time);
void dues_note_sample(pid_t thread);
// Whether a glance is worth its cost.
bool dues_are_owed(void);
// Calls `try_thread` for each thread that is behind. That returns whether it stopped the thread.
void dues_glance(bool (*try_thread)(pid_t pid, pid_t thread));
