#include "trial/statistics.h"

#include "base/vec.h"

#include <math.h>

#define RUNNING_RISK 0.025 // that a running interval ever misses the true median
#define NARROW_WIDTH 0.01  // of an interval that is narrow enough, relative to the speedup
#define NARROW_SHARE 0.5   // or relative to the difference that was found

static int compare_ratios(const void *a, const void *b)
{
	return RK_COMPARE(*(const double *)a, *(const double *)b);
}

// The sign test: how many values may be left out at each end before the binomial tail passes 2.5%.
static uint32_t values_outside(uint32_t count)
{
	double log_term = -log(2) * count, tail = exp(log_term);
	for (uint32_t k = 0;; k++) {
		log_term += log((double)(count - k) / (k + 1));
		if ((tail += exp(log_term)) > 0.025)
			return k;
	}
}

struct rk_ratio rk_ratio_of(double *values, uint32_t count)
{
	rk_sort(values, count, sizeof(*values), compare_ratios);
	uint32_t outside = values_outside(count);
	return (struct rk_ratio){(values[(count - 1) / 2] + values[count / 2]) / 2, values[outside],
				 values[count - 1 - outside]};
}

// The logarithm of how much likelier `below` of `count` is for a coin of unknown bias than for a
// fair one. For a fair coin that ratio is a martingale that starts at 1, so by Ville's inequality
// it ever reaches 1/p with a probability of at most p (Robbins, 1970).
static double log_evidence(uint32_t below, uint32_t count)
{
	return count * log(2) + lgamma(below + 1) + lgamma(count - below + 1) - lgamma(count + 2);
}

struct rk_ratio rk_running_ratio_of(double *values, uint32_t count)
{
	double median = rk_ratio_of(values, count).median;
	uint32_t refuted = 0; // the median cannot have fewer values than this below it
	while (log_evidence(refuted, count) >= -log(RUNNING_RISK))
		refuted++;
	return refuted ? (struct rk_ratio){median, values[refuted - 1], values[count - refuted]}
		       : (struct rk_ratio){median, 0, INFINITY};
}

enum rk_finding rk_measure_finding(const struct rk_measure *measure)
{
	const struct rk_ratio *speedup = &measure->speedup;
	if (fabs(log(speedup->median)) <=
	    fmax(fabs(log(measure->control.median)), measure->resolution))
		return RK_WITHIN_NOISE;
	return speedup->low > 1 ? RK_FASTER : speedup->high < 1 ? RK_SLOWER : RK_WITHIN_NOISE;
}

bool rk_measure_wins(const struct rk_measure *measure, double least_gain)
{
	return rk_measure_finding(measure) == RK_FASTER &&
	       measure->speedup.median >= 1 + least_gain;
}

enum rk_finding rk_joint_finding(const struct rk_measure *cpu, const struct rk_measure *wall)
{
	enum rk_finding finding = rk_measure_finding(wall);
	return finding != RK_WITHIN_NOISE ? finding : rk_measure_finding(cpu);
}

bool rk_surely_reaches(const struct rk_measure *cpu, const struct rk_measure *wall, double least)
{
	return fmax(cpu->speedup.low, wall->speedup.low) >= least &&
	       fmin(cpu->speedup.high, wall->speedup.high) >= fmin(least, 1) &&
	       (least < 1 || rk_joint_finding(cpu, wall) == RK_FASTER);
}

static bool is_narrow(const struct rk_measure *measure)
{
	const struct rk_ratio *ratio = &measure->speedup;
	double enough = fmax(fmax(NARROW_WIDTH, measure->resolution),
			     NARROW_SHARE * fabs(log(ratio->median)));
	return ratio->low > 0 && log(ratio->high / ratio->low) <= enough;
}

bool rk_is_settled(const struct rk_measure *cpu, const struct rk_measure *wall, double least)
{
	bool is_open = least > 0 && !rk_surely_reaches(cpu, wall, least) &&
		       fmax(cpu->speedup.high, wall->speedup.high) >= least;
	return is_narrow(cpu) && is_narrow(wall) && !is_open;
}
