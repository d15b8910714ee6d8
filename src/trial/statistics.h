// Says from paired ratios of times whether one build is faster than another.
//
// Each ratio lies below the true median as a coin falls, whatever the noise is like. So the sorted
// ratios give an interval for the median: leave out as many at each end as a coin could have put
// there. Of 20 ratios, 5 may be left out at each end for 95% confidence.
//
// That holds for a number of rounds that was fixed beforehand. Whoever looks after every round, and
// stops when the result pleases, is wrong far more often than 5%. The running interval is wider (it
// leaves out 3 of 20), and holds at all numbers of rounds at once, so any rule may end the rounds.
#pragma once

#include "base/base.h"

enum {
	RK_LEAST_RUNNING_ROUNDS = 9 // with fewer, a running interval is unbounded
};

// A median, and an interval that should hold the true one.
struct rk_ratio {
	double median, low, high;
};

// For a fixed number of values, with 95% confidence. With fewer than six the interval is their
// whole range. Sorts `values`, of which there must be at least one.
struct rk_ratio rk_ratio_of(double *values, uint32_t count);
// The same with the running interval, which is 0 to infinity for too few values. Each of these has
// 97.5% confidence, so that those of CPU and wall time hold together with 95%.
struct rk_ratio rk_running_ratio_of(double *values, uint32_t count);

// One measure of both builds. A speedup is the baseline's cost over the other's.
struct rk_measure {
	struct rk_ratio speedup;    // of the candidate
	struct rk_ratio control;    // of the baseline run again, so it shows only noise
	double baseline, candidate; // their median costs
	double resolution;	    // a relative difference that is too small to mean anything
};

enum rk_finding {
	RK_WITHIN_NOISE,
	RK_FASTER,
	RK_SLOWER
};

// A difference counts if the interval leaves out 1, and it is larger than the control's and the
// resolution.
enum rk_finding rk_measure_finding(const struct rk_measure *measure);
// Whether the candidate is faster, and its median by at least `least_gain` (0.01 is 1%).
bool rk_measure_wins(const struct rk_measure *measure, double least_gain);
// Wall time decides. Where it shows nothing, as when a client's share hides a server's, CPU time
// does.
enum rk_finding rk_joint_finding(const struct rk_measure *cpu, const struct rk_measure *wall);
// Whether the speedup is surely at least `least` in one measure, and not surely a loss in the
// other.
bool rk_surely_reaches(const struct rk_measure *cpu, const struct rk_measure *wall, double least);
// Whether more rounds would tell little more. `least` is a speedup that must be decided, or 0.
bool rk_is_settled(const struct rk_measure *cpu, const struct rk_measure *wall, double least);
