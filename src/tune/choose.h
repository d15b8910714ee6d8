// Matches loops against the database, and decides which get options.
#pragma once

#include "trial/statistics.h"
#include "tune/database.h"
#include "tune/loops.h"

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

// An option that a search would try: an option set for a loop, or one of the function options.
struct rk_try {
	uint32_t option;
	double promise;
};

// What becomes of a loop. With a profile, a hot function has one too; see plan.h.
struct rk_choice {
	const struct rk_loop_file *file;
	struct rk_loop *loop; // NULL for a function
	struct rk_loop_function *function;
	struct rk_segment segment; // a function has its hottest loop's, or all zeros
	double heat;		   // percent of the profile; 0 without one
	enum rk_tune_verdict verdict;
	bool has_template;
	const struct rk_range *range;	 // or NULL
	const struct rk_option_set *set; // that of the range, or what a search found
	uint32_t combination;		 // of a function's set
	rk_ids targets;			 // offsets of the innermost loops that take the pragma
	struct rk_ratio measured;	 // all zeros unless it was timed, alone or in its lane
	RK_VEC(struct rk_try) tries;	 // the most promising first; none unless it is a candidate
	uint32_t lane;			 // from 1, or 0
};

typedef RK_VEC(struct rk_choice) rk_choices;
typedef RK_VEC(struct rk_choice *) rk_changes;

// One choice for every loop: the hottest first, or without a profile in the order of the files.
// Records what makes a loop cold or unsafe as its obstacle.
rk_choices rk_choose(struct rk_arena *arena, rk_loop_files *files, const struct rk_database *db,
		     enum rk_strategy strategy, bool profiled);
void rk_choices_sort(rk_choices *choices);
// Those that stand chosen, of one file or, if that is NULL, of all.
rk_changes rk_chosen(struct rk_arena *arena, const rk_choices *choices,
		     const struct rk_loop_file *file);
// Whether any command that compiles the file does; see units.h.
bool rk_file_loosens_floats(const struct rk_loop_file *file, enum rk_family family);

static inline struct rk_usage *rk_choice_usage(const struct rk_choice *choice)
{
	return choice->loop ? &choice->loop->usage : &choice->function->usage;
}

static inline uint32_t rk_choice_line(const struct rk_choice *choice)
{
	return choice->loop ? choice->loop->line : choice->function->line;
}
