// The process that is recorded: one that we start, or one that is running.
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "record/relay.h"

// All zeros may be closed.
struct rk_record_target {
	pid_t pid;
	bool is_child, ended;
	int status;	     // of a child that has ended, as a shell gives it
	double user_seconds; // of CPU time, that it and the children it waited for took
	const char *name;
	struct rk_relay relay;
	int gate;	  // a socket at which the child waits
	sigset_t handled; // the signals that we take ourselves
};

// Finds the program as a shell would. `out` is the file whose code will run, which for a script is
// its interpreter.
RK_CHECKED struct rk_error *rk_target_find(struct rk_arena *arena, const char *name,
					   const char **out);
// Whether starting the file changes the user, the group or the capabilities.
bool rk_target_is_privileged(const char *path);
bool rk_target_is_static(const char *path);
// Whether the program can start no other, and has no library but those of C and C++.
bool rk_target_works_alone(const char *path);

// Makes a child, which waits for rk_target_release. Both lists end in NULL; `environment` holds
// NAME=VALUE settings on top of ours. `tracer` is a process that may trace it, or 0.
RK_CHECKED struct rk_error *rk_target_start(const char *const *argv, const char *const *environment,
					    pid_t tracer, struct rk_record_target *out);
RK_CHECKED struct rk_error *rk_target_release(struct rk_record_target *target);
void rk_target_attach(pid_t pid, struct rk_record_target *out);
// Waits for at most that long, and passes on to a child the signals that were meant for it. Such a
// signal ends the recording of any other process.
void rk_target_wait(struct rk_record_target *target, double seconds);
// Waits for at most that long, once the child has ended. Returns whether we were told to stop.
bool rk_target_pause(const struct rk_record_target *target, double seconds);
// Waits for a child to end.
void rk_target_close(struct rk_record_target *target);
