// Three copies of a project, in which changes are built and the user's benchmark runs: a baseline,
// a control, and a candidate that takes the changes on trial.
#pragma once

#include "base/process.h"
#include "trial/judge.h"
#include "tune/choose.h"
#include "tune/meter.h"

struct rk_project {
	const char *root;  // it holds every changed file
	const char *start; // where the commands run, at or below the root
	rk_argv build, command;
	enum rk_family family;
};

// All zeros may be closed. It must not be moved.
struct rk_workshop {
	struct rk_arena arena;
	const struct rk_project *project;
	struct rk_temporary folder;
	const char *roots[RK_NUM_SIDES];
	RK_VEC(const struct rk_loop_file *) files; // that may change
	struct rk_judge judge;
	struct rk_meter *meter; // if set, every run is sampled
};

// Builds the baseline and the control. `changes` are all that may be tried.
RK_CHECKED struct rk_error *rk_workshop_open(const struct rk_project *project,
					     const rk_changes *changes, struct rk_workshop *out);
void rk_workshop_close(struct rk_workshop *shop);
RK_CHECKED struct rk_error *rk_workshop_build(struct rk_workshop *shop, enum rk_side side,
					      const rk_changes *changes, bool *built);

// The command that builds in `start` with the files found there or in `build_folder`, which may be
// NULL. It is empty if there is none.
rk_argv rk_usual_build(struct rk_arena *arena, const char *start, const char *build_folder);
