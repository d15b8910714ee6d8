// Matches loops against the database, and decides which get options.
#pragma once

#include "trial/statistics.h"
#include "tune/database.h"
#include "tune/heat.h"
#include "tune/loops.h"

#define RK_HOT_PERCENT 0.5

// In the order in which a loop can drop out.
enum rk_tune_verdict {
	RK_LEFT_ALONE, // see its obstacle
	RK_NO_TEMPLATE,
	RK_NO_RANGE,
	RK_NO_GAIN,
	RK_NOWHERE_TO_PUT, // the options cannot be written here, or a loop inside has its own
	RK_BEYOND_TOP,
	RK_OUTSIDE_ROOT,
	RK_WARNS, // or does not compile
	RK_NOT_TRIED,
	RK_OUTPUT_DIFFERS,
	RK_NO_WIN,
	RK_CHOSEN,
	RK_NUM_TUNE_VERDICTS
};

struct rk_choice {
	const struct rk_loop_file *file;
	const struct rk_loop *loop;
	struct rk_segment segment;
	double heat; // percent of the profile; 0 without one
	enum rk_tune_verdict verdict;
	const struct rk_range *range;	 // or NULL
	const struct rk_option_set *set; // that of the range
	rk_ids targets;			 // offsets of the innermost loops that take the pragma
	struct rk_ratio measured;	 // all zeros unless it was timed alone
};

typedef RK_VEC(struct rk_choice) rk_choices;
typedef RK_VEC(struct rk_choice *) rk_changes;

// One choice for every loop: the hottest first, or without `heat` in the order of the files.
// Records what makes a loop cold or unsafe as its obstacle.
rk_choices rk_choose(struct rk_arena *arena, rk_loop_files *files, const struct rk_database *db,
		     enum rk_strategy strategy, const rk_heat *heat);
// Those that stand chosen, of one file or, if that is NULL, of all.
rk_changes rk_chosen(struct rk_arena *arena, const rk_choices *choices,
		     const struct rk_loop_file *file);
