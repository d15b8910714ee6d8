// What the user gives the steps of `rekindle tune`, and what they choose.
#pragma once

#include "ops/build.h"
#include "tune/choose.h"
#include "tune/usage.h"

struct rk_tune_job {
	struct rk_pool *pool;
	struct rk_arena *arena; // for all results
	// The sources are those of a compilation database, and files or folders. All may be left
	// out but one.
	const char *compile_commands, *compiler;
	rk_names sources;
	rk_argv flags;	// for the compiler, besides those of the database
	const char *db; // NULL: the one that is built in
	enum rk_strategy strategy;
	rk_names profiles;
	struct rk_build build; // that they are of; its sources are the root of a patch
	uint32_t most;	       // loops that get options
	bool applies;	       // it is for a patch
	// To verify a patch.
	rk_argv benchmark;	   // empty if it is not verified
	const char *build_command; // for the shell; NULL: the usual one
	uint32_t rounds;
	double budget; // seconds; also of a training
	bool learns;   // what a search finds goes into `db`, which need not exist yet
};

struct rk_tuning {
	struct rk_database *db;
	enum rk_strategy strategy;
	const char *root;	    // paths below it are shown relative to it
	const struct rk_heat *heat; // NULL without a profile
	bool searched;
	struct rk_loop_coverage coverage; // all zeros unless candidates were planned
	rk_loop_files files;
	rk_choices choices;
	struct rk_measure verified; // all zeros unless changes were timed, and stayed
};
