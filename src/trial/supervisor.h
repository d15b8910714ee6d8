// Runs a command that we know nothing about, and leaves none of its processes behind.
//
// Each run has a supervisor: a process between us and the command, which adopts whatever the
// command orphans. It collects the output, keeps the time, and ends every process that is left when
// the command ends, when its time is over, or when we die, even by SIGKILL. The CPU time therefore
// includes a server that put itself in the background.
#pragma once

#include "base/error.h"
#include "base/str.h"

#include <sys/types.h>

// Our standard input, kept so that every run reads the same bytes. A file is read again from where
// it stood. A pipe may never end, so the first run reads it as it comes and later runs get a copy.
// All zeros gives empty input.
struct rk_replay {
	enum {
		RK_REPLAY_NOTHING,
		RK_REPLAY_FILE,
		RK_REPLAY_PIPE_UNREAD,
		RK_REPLAY_PIPE
	} kind;
	int descriptor;
	off_t start;
};

RK_CHECKED struct rk_error *rk_replay_open(struct rk_replay *out);
void rk_replay_close(struct rk_replay *replay);

// Only `argv` is required.
struct rk_launch {
	const char *const *argv;	// ends in NULL; argv[0] is looked up in PATH
	const char *directory;		// where it starts
	const char *const *environment; // NAME=VALUE settings on top of ours; ends in NULL
	struct rk_replay *input;
	double time_limit;   // seconds; 0 for none
	bool is_slow_to_end; // its processes need long to obey SIGTERM, as under a simulator
	// Called in the supervisor before the clock starts. On failure it sets errno.
	bool (*prepare)(const void *context);
	// If set, a child calls this in place of running `argv`, and ends with the status returned.
	int (*body)(const void *context);
	const void *context;
	// If set, the caller's own process calls this every few milliseconds while the run lasts.
	void (*meanwhile)(void *context);
	void *meanwhile_context;
};

enum rk_run_end {
	RK_RUN_ENDED,
	RK_RUN_TIMED_OUT,
	RK_RUN_FLOODED, // it printed more than RK_MAX_RUN_OUTPUT
};

enum {
	RK_MAX_RUN_OUTPUT = 1 << 30 // bytes
};

struct rk_run {
	enum rk_run_end end;
	int status; // as a shell gives it: the exit code, or 128 plus the signal
	double wall_seconds, cpu_seconds;
	struct rk_str out, err; // a NUL follows each
};

// Fails only if the command cannot be started.
RK_CHECKED struct rk_error *rk_supervise(struct rk_arena *arena, const struct rk_launch *launch,
					 struct rk_run *out);
// Ends the run in progress, and waits until its processes are gone. A signal handler may call it.
void rk_supervisor_abandon(void);

static inline bool rk_run_succeeded(const struct rk_run *run)
{
	return run->end == RK_RUN_ENDED && !run->status;
}

// Such as "ended with status 2: " and the last of its messages.
const char *rk_run_failure(struct rk_arena *arena, const struct rk_run *run);
