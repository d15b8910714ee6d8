// Finds stock BOLT, and runs it with the flags that suit a carried profile.
#pragma once

#include "base/error.h"
#include "base/str.h"

// `given` is the user's choice, or NULL for the newest llvm-bolt or llvm-bolt-N in PATH.
RK_CHECKED struct rk_error *rk_bolt_find(struct rk_arena *arena, const char *given,
					 const char **out);

struct rk_bolt_job {
	const char *bolt;
	const char *input, *profile, *output;
	rk_names flags;		  // the user's, which come last and so prevail
	const char *copy;	  // where the input may be put, if it has to be mended
	const char *split_folder; // absolute; for the .dwo files of the output, if it has any
	const char *log;	  // gets the command and all that it prints, also if it fails
	RK_PRINTF(1)
	void (*announce)(const char *format, ...); // is given the command, quoted for a shell
};

RK_CHECKED struct rk_error *rk_bolt_run(const struct rk_bolt_job *job);
