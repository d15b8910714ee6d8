// Guesses which way branches go where no profile says. Fixed rules give a first guess. A model
// trained on the branches that the old profile did see then corrects it for this program's habits.
#pragma once

#include "base/pool.h"
#include "infer/shape.h"
#include "profile/snapshot.h"

// All zeros knows only the fixed rules.
struct rk_predictor {
	const float *weights;
	const bool *never_ran; // [function] of the binary whose branches are predicted; may be NULL
};

// The weights live in the pool.
struct rk_predictor rk_predictor_train(struct rk_pool *pool, const struct rk_snapshot *snapshot);

// Sets the probability of each edge out of `block`.
void rk_predict(const struct rk_predictor *predictor, const struct rk_body *body,
		const struct rk_shape *shape, uint32_t block, float *probability);
