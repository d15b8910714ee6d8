// The probability of each edge of a body, from evidence where there is some and else by prediction.
#pragma once

#include "infer/predict.h"

struct rk_odds {
	const struct rk_body *body;
	const struct rk_evidence *evidence;
	struct rk_shape shape;
	float *probability; // [edge]
	float *reach;	    // [block] how likely it is to run at all
	double *room;	    // [block] the most runs that it can take, going by ceilings
};

struct rk_odds rk_odds_of(struct rk_arena *arena, const struct rk_body *body,
			  const struct rk_evidence *evidence, const struct rk_predictor *predictor);

// Turns runs away from edges that lead to more than there is room for, if the block runs `count`
// times.
void rk_odds_clip(struct rk_odds *odds, uint32_t block, double count);

// Call it for each block in the shape's order. Most branches only ever go one way, so following
// every guess would warm whole libraries of dead code. This closes the edges whose reach is too
// small, and returns the block's own reach as a multiple of the least that was allowed.
double rk_odds_prune(struct rk_odds *odds, uint32_t block, double count);

// Where estimates behind a branch decided its split in `counts`, adopts that split. Returns whether
// any branch that ran is left to guessing.
bool rk_odds_learn(struct rk_odds *odds, const struct rk_counts *counts);

// How far to believe something of this confidence over a guess, from 0 to 1.
double rk_trust(double confidence);

// The same for a branch's carried shares. They leave room for other ways unless they are very sure.
double rk_share_trust(const struct rk_evidence *evidence, uint32_t block);

// Whether the estimate is a count, and not only a ceiling.
static inline bool rk_is_anchor(const struct rk_estimate *estimate)
{
	return rk_trust(estimate->floor) >= 1;
}
