// Tells whether a change made a program faster, on a machine whose speed drifts.
//
// Each round runs the baseline, a control and the candidate once, in an order that rotates. The
// control is the baseline again, so whatever speedup it shows is noise. Only ratios within a round
// are compared, and by their median, which a few disturbed runs do not move.
#pragma once

#include "base/error.h"
#include "base/str.h"

// A median, and an interval that holds the true one with 95% confidence. With fewer than six
// values the interval is their whole range.
struct rk_ratio {
	double median, low, high;
};

// Sorts `values`, of which there must be at least one.
struct rk_ratio rk_ratio_of(double *values, uint32_t count);

enum rk_side {
	RK_BASELINE,
	RK_CONTROL,
	RK_CANDIDATE,
	RK_NUM_SIDES
};

// Runs one side once, and gives the seconds that it took and a hash of what it computed.
typedef struct rk_error *rk_timed_run(void *context, enum rk_side side, double *seconds,
				      uint64_t *output);

struct rk_paired {
	struct rk_ratio speedup; // the baseline's time over the candidate's
	struct rk_ratio control; // and over the control's
	bool same_output;	 // if not, the runs stopped there and the ratios are all 1
};

// Fails if the baseline's own output varies, since then nothing can be compared.
RK_CHECKED struct rk_error *rk_paired_measure(rk_timed_run *run, void *context, uint32_t rounds,
					      struct rk_paired *out);
// Whether the candidate is surely faster, by at least `least_gain` (0.01 is 1%) and by more than
// the control strayed from the baseline.
bool rk_paired_wins(const struct rk_paired *paired, double least_gain);
