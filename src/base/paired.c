#include "base/paired.h"

#include <math.h>

static int compare_numbers(const void *a, const void *b)
{
	return RK_COMPARE(*(const double *)a, *(const double *)b);
}

// The sign test: how many values may be left out at each end. Each value lies below the true median
// as a coin falls, so this is where the binomial tail passes 2.5%.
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
	rk_sort(values, count, sizeof(*values), compare_numbers);
	uint32_t outside = values_outside(count);
	return (struct rk_ratio){(values[(count - 1) / 2] + values[count / 2]) / 2, values[outside],
				 values[count - 1 - outside]};
}

struct rk_error *rk_paired_measure(rk_timed_run *run, void *context, uint32_t rounds,
				   struct rk_paired *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_paired){.speedup = {1, 1, 1}, .control = {1, 1, 1}};
	double *speedups = rk_arena_array(&scratch, double, rounds),
	       *controls = rk_arena_array(&scratch, double, rounds);
	uint64_t expected = 0;
	for (uint32_t round = 0; round < rounds; round++) {
		double seconds[RK_NUM_SIDES] = {0};
		for (uint32_t turn = 0; turn < RK_NUM_SIDES; turn++) {
			// Six rounds go through all six orders.
			enum rk_side side = (round + turn * (1 + round / 3 % 2)) % RK_NUM_SIDES;
			uint64_t output = 0;
			RK_TRY(run(context, side, &seconds[side], &output));
			seconds[side] = fmax(seconds[side], 1e-9);
			if (!round && !turn)
				expected = output;
			if (output != expected && side == RK_CANDIDATE)
				return NULL;
			if (output != expected)
				return rk_error_new(
					"the output differs between runs of the unchanged program; "
					"leave times and other things that vary out of it");
		}
		speedups[round] = seconds[RK_BASELINE] / seconds[RK_CANDIDATE];
		controls[round] = seconds[RK_BASELINE] / seconds[RK_CONTROL];
	}
	*out = (struct rk_paired){rk_ratio_of(speedups, rounds), rk_ratio_of(controls, rounds),
				  true};
	return NULL;
}

bool rk_paired_wins(const struct rk_paired *paired, double least_gain)
{
	double noise = fmax(paired->control.median, 1 / paired->control.median);
	return paired->same_output && paired->speedup.low > 1 &&
	       paired->speedup.median >= 1 + least_gain && paired->speedup.median > noise;
}
