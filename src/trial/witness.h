// Tells whether a command really ran the files that were put in its way.
//
// inotify reports that a file was opened, which is all that can be known of a library. A program
// may be opened only to be read, as by `cksum`, so fanotify is asked whether one was started. Where
// that is forbidden, as in most containers, an opened program counts as run.
#pragma once

#include "base/error.h"
#include "trial/builds.h"

// All zeros may be closed.
struct rk_witness {
	int openings, starts; // inotify and fanotify; the latter is -1 if it is not used
	bool is_open;
};

// A simulator reads programs and never starts them, so `asks_starts` must be off for one.
RK_CHECKED struct rk_error *rk_witness_open(bool asks_starts, struct rk_witness *out);
void rk_witness_close(struct rk_witness *witness);
// Watches the file until it is removed. `watch` is the number under which it is reported.
RK_CHECKED struct rk_error *rk_witness_watch(struct rk_witness *witness, const char *path,
					     int *watch);
// Sets `ran` and `was_written` of each variant by what happened since the last call. `watches` has
// one for each.
void rk_witness_testify(struct rk_witness *witness, const int *watches, rk_variants *variants);
