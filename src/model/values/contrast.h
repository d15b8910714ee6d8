// How two value profiles of one binary agree: what holds in both is likely a property of the
// program, and what holds in one a property of its input.
#pragma once

#include "model/overlap.h"
#include "model/values/study.h"

// A candidate of one profile, with the same calls in the other.
struct rk_contrasted {
	const struct rk_candidate *candidate;
	bool is_reference;		    // it is the second profile's
	const struct rk_value_calls *other; // NULL if the other profile has no such calls
	uint64_t other_count;		    // of those, the calls that had the value
	bool holds;			    // there too
	double share;			    // of all that its profile's candidates would save
};

struct rk_value_contrast {
	// The sum, over each value of each parameter, of the smaller of its shares of all the
	// values in the two profiles' tables: 1 if they are the same up to scale.
	double values;
	// The share of what the first profile's candidates would save that is saved by those which
	// hold in the second too. It is NAN if they save nothing.
	double savings;
	struct rk_agreement candidates;
	RK_VEC(struct rk_contrasted) list; // each candidate once, by falling share
};

// Each argument is the profile and then the reference.
struct rk_value_contrast rk_value_contrast(struct rk_arena *arena,
					   const struct rk_value_runs *const runs[2],
					   const struct rk_value_study *const studies[2]);
