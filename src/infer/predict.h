// Guesses which way branches go where no profile says. Fixed rules give a first guess. A model
// trained on the branches that the profile does cover then corrects it for this program's habits.
#pragma once

#include "base/pool.h"
#include "binary/shape.h"
#include "profile/counts.h"
#include "source/tree.h"

// All zeros knows only the fixed rules.
struct rk_predictor {
	const float *weights;
	const struct rk_source_file *files; // the binary's; may be NULL
	const bool *never_ran; // [function] of the binary whose branches are predicted; may be NULL
};

// Returns the body of one item to learn from and sets its evidence, or returns NULL. It is called
// from several threads.
typedef const struct rk_body *rk_teacher(void *context, struct rk_arena *arena, uint32_t item,
					 struct rk_evidence *out);

// The weights live in the pool.
struct rk_predictor rk_predictor_train(struct rk_pool *pool, const struct rk_source_file *files,
				       uint32_t num_items, rk_teacher *teacher, void *context);

// Sets the probability of each edge out of `block`.
void rk_predict(const struct rk_predictor *predictor, const struct rk_body *body,
		const struct rk_shape *shape, uint32_t block, float *probability);
