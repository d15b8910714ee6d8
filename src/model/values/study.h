// What value tables say of a program: how invariance and predictability are spread over its
// parameters, and which parameters are worth specializing.
#pragma once

#include "model/values/profile.h"

enum rk_value_basis {
	RK_BY_PROCEDURE,
	RK_BY_CALL_SITE,
	RK_NUM_VALUE_BASES
};

enum rk_value_measure {
	RK_INVARIANCE_1,
	RK_INVARIANCE_4,
	RK_PREDICTABILITY,
	RK_NUM_MEASURES
};

// Tenths of the range from 0 to 1. The first holds 0.1 too, as the last holds 0.9.
enum {
	RK_VALUE_BINS = 10
};

// How many things there are (the static count), and how many calls they stand for (the dynamic).
struct rk_value_tally {
	double things, calls;
};

// Pointers count only towards `all`.
struct rk_spread {
	struct rk_value_tally all, non_pointer, bins[RK_NUM_MEASURES][RK_VALUE_BINS];
};

// What a known value decides.
enum rk_fold_kind {
	RK_FOLD_ARITHMETIC,
	RK_FOLD_BRANCH, // or a choice without one
	RK_FOLD_SWITCH,
	RK_FOLD_BOUND, // of a loop
	RK_FOLD_DIVISOR,
	RK_FOLD_SIZE,	 // of memory that is copied, filled or compared
	RK_FOLD_CALL,	 // through a pointer
	RK_FOLD_LIBRARY, // a call of the C library that goes, or becomes a cheaper one
	RK_NUM_FOLD_KINDS
};

// The instructions of one kind and source line that a compiler could drop or make cheaper.
struct rk_fold {
	enum rk_fold_kind kind;
	uint32_t function;
	uint64_t address; // of the first
	struct rk_position position;
	double runs, saves;
};

// A parameter that mostly has one value.
struct rk_candidate {
	const struct rk_value_function *function;
	const struct rk_value_site
		*site; // NULL: it holds for the function's several sites together
	const struct rk_value_calls *counts;
	uint32_t stream;
	bool is_rare; // its sites have too few calls
	// fold/savings.h fills in the rest.
	RK_VEC(struct rk_fold) folds; // those that save most first
	double saves;		 // instructions, less those of testing for the value; at least 0
	uint64_t constant_calls; // those in which the caller has the value as a constant
	// A better candidate that passes the value down to this one, and so includes its savings.
	const struct rk_candidate *part_of;
};

static inline const struct rk_value_count *rk_candidate_top(const struct rk_candidate *candidate)
{
	return candidate->counts->streams[candidate->stream].top.data;
}

// The value's lowest share of the calls in any run that made such calls.
static inline double rk_candidate_least(const struct rk_candidate *candidate)
{
	const struct rk_value_count *top = rk_candidate_top(candidate);
	return top->runs == candidate->counts->runs ? top->least : 0;
}

// For qsort: by what they save, and then by the calls that had the value.
int rk_compare_candidates(const void *left, const void *right);

struct rk_study_options {
	uint32_t min_calls;    // sites with fewer are left out, and functions with only such sites
	double min_invariance; // of a candidate, in percent
	// Those sites are candidates all the same, for fold/savings.h to keep if they save much.
	bool with_rare;
};

struct rk_value_study {
	struct rk_study_options options;
	// Of the functions that ran: parameters that were wanted, by what became of them, and those
	// that were left out for their type.
	uint64_t wanted, absent[RK_NUM_ABSENCES], left_out[RK_NUM_TYPE_KINDS];
	struct rk_value_tally rare_sites;
	struct rk_spread parameters[RK_NUM_VALUE_BASES];
	// Procedures and call sites, each by the best of its parameters.
	struct rk_spread best[RK_NUM_VALUE_BASES];
	RK_VEC(struct rk_candidate) candidates; // the best first
};

// Whether a value with this share of the calls is a candidate. The margin is for rounding.
static inline bool rk_value_is_invariant(const struct rk_value_study *study, double share)
{
	return 100 * share >= study->options.min_invariance - 1e-12;
}

// The calls that passed one of the `k` most frequent values.
uint64_t rk_value_top_calls(const struct rk_value_stream *stream, uint32_t k);

static inline double rk_value_invariance(const struct rk_value_calls *calls, uint32_t stream,
					 uint32_t k)
{
	return (double)rk_value_top_calls(&calls->streams[stream], k) / (double)calls->calls;
}

// A stream's first call is no change.
static inline double rk_value_predictability(const struct rk_value_calls *calls, uint32_t stream)
{
	return (double)(calls->calls - calls->streams[stream].changes) / (double)calls->calls;
}

// How many of the function's sites the study keeps. They are the first ones.
uint32_t rk_value_sites_kept(const struct rk_value_function *function, uint32_t min_calls);

void rk_value_study(struct rk_arena *arena, const struct rk_value_profile *profile,
		    struct rk_study_options options, struct rk_value_study *out);
