// The trained templates, stored as JSON.
#pragma once

#include "tune/options.h"
#include "tune/segment.h"

// The paper's proxy template: the weights for which one option set is best.
struct rk_range {
	uint32_t *lower, *upper; // [slot]
	uint32_t least, most;	 // of the total; the ranges of a template do not overlap in it
	uint32_t option_set;
	double speedup; // the lesser of those at its two bounds
};

typedef RK_VEC(struct rk_range) rk_ranges;

// One point in a template's weights, and what each option set gained there. 0 is "not usable".
struct rk_trial {
	uint32_t *weights;
	double speedup[RK_MAX_OPTION_SETS];
};

struct rk_template {
	const char *shape;
	uint32_t traits;
	uint32_t members;		// the similar segments that training saw
	rk_ranges ranges;		// none until it is finished
	RK_VEC(struct rk_trial) trials; // kept until then, for a run that resumes
};

// What a search found on a real loop. Both bounds of the range are that loop's weights.
struct rk_lesson {
	const char *shape;
	uint32_t traits;
	struct rk_range range;
	// If not 0, the lesson is these options for the function around the loop; see
	// function_options.h. The range then has no option set.
	uint32_t combination;
};

struct rk_database {
	struct rk_toolchain compiler;
	const char *processor, *flags;
	const char *samples; // a hash of the segments that it was trained on
	struct rk_costs costs;
	RK_VEC(struct rk_template) templates;
	RK_VEC(struct rk_lesson) lessons;
};

RK_CHECKED struct rk_error *rk_database_read(struct rk_arena *arena, const char *path,
					     struct rk_database *out);
RK_CHECKED struct rk_error *rk_database_shipped(struct rk_arena *arena, enum rk_family family,
						struct rk_database *out);
RK_CHECKED struct rk_error *rk_database_write(const struct rk_database *db, const char *path);
// Replaces an earlier lesson of the same kind about the same segment.
void rk_database_learn(struct rk_arena *arena, struct rk_database *db,
		       const struct rk_segment *segment, uint32_t option_set, uint32_t combination,
		       double speedup);
// In words, how the database's compiler and processor differ from these. NULL if they do not.
const char *rk_database_mismatch(struct rk_arena *arena, const struct rk_database *db,
				 const struct rk_toolchain *compiler);

enum rk_strategy {
	RK_PRECISE, // every weight lies within its bounds
	RK_FUZZY,   // their total does
};

struct rk_template_match {
	bool similar;		      // a finished template has this shape
	const struct rk_range *range; // or NULL
};

// A lesson about a loop with the very same weights comes before any template.
struct rk_template_match rk_database_match(const struct rk_database *db,
					   const struct rk_segment *segment,
					   enum rk_strategy strategy);
