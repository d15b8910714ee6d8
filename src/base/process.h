// Runs another program to its end. Programs are started from an argument vector, never by a shell.
#pragma once

#include "base/error.h"
#include "base/str.h"

// Only `argv` is required. By default the child shares our folder, environment and streams.
struct rk_process {
	const char *const *argv;	// ends in NULL; argv[0] is looked up in PATH
	const char *directory;		// where it starts
	const char *const *environment; // NAME=VALUE settings on top of ours; ends in NULL
	bool capture;			// it reads nothing, and what it writes is kept
	double time_limit;		// seconds after which it is killed; 0 for none
	const char *until_written;	// a folder: it is killed once a file there is complete
};

struct rk_process_result {
	int status; // as a shell gives it: the exit code, or 128 plus the signal
	bool timed_out;
	bool has_written;	     // it was killed for `until_written`
	double seconds, cpu_seconds; // the latter includes the children that it waited for
	struct rk_str out, err;	     // if captured; a NUL follows each
};

// Fails only if the program cannot be started.
RK_CHECKED struct rk_error *rk_process_run(struct rk_arena *arena, const struct rk_process *process,
					   struct rk_process_result *out);
// Also fails, with the last of its messages, unless it ends with status 0.
RK_CHECKED struct rk_error *rk_process_check(struct rk_arena *arena,
					     const struct rk_process *process,
					     struct rk_process_result *out);

// The folder that holds the running executable.
const char *rk_own_directory(struct rk_arena *arena);

// A new folder under $TMPDIR. Removing it removes all that it holds; all zeros may be removed too.
struct rk_temporary {
	char *path;
};

RK_CHECKED struct rk_error *rk_temporary_make(struct rk_temporary *out);
RK_CHECKED struct rk_error *rk_temporary_make_in(const char *parent, struct rk_temporary *out);
// Takes on a folder elsewhere, which need not exist yet.
void rk_temporary_adopt(const char *path, struct rk_temporary *out);
// Leaves the folder where it is, for good.
void rk_temporary_keep(struct rk_temporary *folder);
void rk_temporary_remove(struct rk_temporary *folder);
// Removes all that are left, for a run that ends at once. A signal handler may call it.
void rk_temporary_abandon_all(void);
