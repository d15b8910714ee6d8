// Adds up profiles of one build, or packs of several, and writes the sum.
#pragma once

#include "ops/carry_job.h"
#include "ops/sum.h"

struct rk_merge_job {
	rk_addends inputs;
	bool skip_bad;
	struct rk_build build; // that the inputs are of; it need not be given
	struct rk_build new;   // if it is given, the inputs are packs to be carried onto it
	struct rk_writing to;
	void (*carried)(const char *pack, double percent); // is told of each
};

// Takes "W,FILE".
bool rk_addend_parse(struct rk_arena *arena, struct rk_str text, struct rk_addend *out);
// Appends the inputs that a file lists, with one FILE or W,FILE on each line.
RK_CHECKED struct rk_error *rk_addends_read(struct rk_arena *arena, const char *path,
					    rk_addends *inputs);
RK_CHECKED struct rk_error *rk_merge(struct rk_merge_job *job);
