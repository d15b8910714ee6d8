// Turns sample segments into a database, the commonest templates first.
#pragma once

#include "tune/cluster.h"
#include "tune/files.h"

struct rk_training {
	const char *path; // the database is saved here after every trial, and resumed from here
	const char *program;
	rk_argv target_flags; // proxies are built with -O3 and these
	struct rk_costs costs;
	double budget; // seconds
	// Called when a template is finished.
	void (*progress)(const struct rk_template *template, uint32_t done, uint32_t total);
};

struct rk_trained {
	struct rk_database db;
	uint32_t segments, templates; // in the pool
	uint32_t resumed, finished;   // templates
	uint32_t covered;	      // the segments of the finished templates
};

// Nests beyond these limits are not pooled: no option moves them, and their proxies are slow.
enum {
	RK_MAX_TRAINED_SLOTS = 11,
	RK_MAX_TRAINED_WEIGHT = 600,
};

RK_CHECKED struct rk_error *rk_train(struct rk_arena *arena, const struct rk_training *training,
				     const rk_segments *samples, struct rk_trained *out);
