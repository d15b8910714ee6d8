#include "graphs.h"
#include "infer/smooth.h"

#include <math.h>

enum {
	TRIALS = 100,
	GAIN = 100,
};

// Keeps one in `period` of the runs of each edge.
static struct rk_counts *sample_of(struct rk_arena *arena, const struct rk_body *body,
				   const struct rk_counts *truth, uint32_t period)
{
	struct rk_counts *seen = rk_counts_new(arena, body);
	for (uint64_t run = 0; run < truth->entry; run++)
		seen->entry += !random_below(period);
	for (uint32_t e = 0; e < body->num_edges; e++)
		for (uint64_t run = 0; run < truth->edge[e]; run++)
			seen->edge[e] += !random_below(period);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		seen->block[b] =
			RK_MAX(rk_counts_inflow(body, seen, b), rk_counts_outflow(body, seen, b));
	return seen;
}

static double total(const struct rk_body *body, const struct rk_counts *counts)
{
	double sum = 0;
	for (uint32_t e = 0; e < body->num_edges; e++)
		sum += (double)counts->edge[e];
	return sum;
}

static double overlap(const struct rk_body *body, const struct rk_counts *a,
		      const struct rk_counts *b)
{
	double sum = 0, all_a = fmax(total(body, a), 1), all_b = total(body, b);
	for (uint32_t e = 0; e < body->num_edges; e++)
		sum += fmin((double)a->edge[e] / all_a, (double)b->edge[e] / all_b);
	return sum;
}

// Means over the trials.
struct outcome {
	double raw, smoothed; // overlaps with the truth
	double growth;	      // of the counts, beyond the gain
};

static struct outcome smooth_samples(uint32_t runs, uint32_t period)
{
	struct outcome mean = {0};
	for (unsigned trial = 0; trial < TRIALS; trial++) {
		RK_SCRATCH scratch = {0};
		struct rk_body *body = random_graph(&scratch, 10 + random_below(30), 12);
		struct rk_counts *truth = random_runs(&scratch, body, runs),
				 *seen = sample_of(&scratch, body, truth, period),
				 *counts = rk_smooth(&scratch, body, seen, 1, GAIN,
						     &(struct rk_predictor){0});
		assert_conserves_flow(body, counts);
		for (uint32_t b = 0; b < body->num_blocks; b++)
			assert_true(!seen->block[b] || counts->block[b]);
		mean.raw += overlap(body, seen, truth) / TRIALS;
		mean.smoothed += overlap(body, counts, truth) / TRIALS;
		mean.growth += total(body, counts) / GAIN / fmax(total(body, seen), 1) / TRIALS;
	}
	return mean;
}

TEST(a_thin_sample_comes_closer_to_the_truth)
{
	struct outcome mean = smooth_samples(200, 200);
	assert_true(mean.smoothed > mean.raw + 0.15);
	assert_true(fabs(mean.growth - 1) < 0.15);
}

TEST(a_thick_sample_is_not_spoiled)
{
	struct outcome mean = smooth_samples(500, 5);
	assert_true(mean.smoothed > mean.raw);
	assert_true(fabs(mean.growth - 1) < 0.05);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thin_sample_comes_closer_to_the_truth),
		cmocka_unit_test(a_thick_sample_is_not_spoiled),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
