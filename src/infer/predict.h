// Guesses which way branches go where no profile says. The shipped model gives a first guess. What
// is learned from the branches that the profile does cover then corrects it for this program's
// habits.
#pragma once

#include "infer/features.h"
#include "model/counts.h"

// All zeros knows only the shipped model, and no names or sources.
struct rk_predictor {
	const struct rk_program *program;   // whose branches are predicted; may be NULL
	const struct rk_source_file *files; // the program's; may be NULL
	const bool *never_ran;		    // [function]; may be NULL
	const float *habits;		    // may be NULL
	// [function][block] the chances that were worked out before, or 0. Both levels may be NULL.
	float **remembered;
	bool profiled_layout; // the program was compiled with a profile, so the likely way comes
			      // next
};

// Returns the body of one item to learn from and sets its evidence, or returns NULL. It is called
// from several threads.
typedef const struct rk_body *rk_teacher(void *context, struct rk_arena *arena, uint32_t item,
					 struct rk_evidence *out);

// Sets the habits, which live in the pool, and `profiled_layout`.
void rk_predictor_learn(struct rk_pool *pool, struct rk_predictor *predictor, uint32_t num_items,
			rk_teacher *teacher, void *context);

// Sets the probability of each edge out of `block`.
void rk_predict(const struct rk_predictor *predictor, const struct rk_scene *scene, uint32_t block,
		float *probability);
