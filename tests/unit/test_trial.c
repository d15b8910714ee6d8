// The statistics of a comparison, on fixed numbers.
#include "unit.h"

#include "trial/judge.h"

#include <math.h>

static struct rk_ratio running_ratio_of_first(uint32_t count)
{
	double values[100];
	for (uint32_t i = 0; i < count; i++)
		values[i] = count - i;
	return rk_running_ratio_of(values, count);
}

TEST(the_interval_of_fixed_rounds_is_that_of_the_sign_test)
{
	double values[20];
	for (int i = 0; i < 20; i++)
		values[i] = 20 - i;
	struct rk_ratio ratio = rk_ratio_of(values, 20);
	assert_true(ratio.median == 10.5 && ratio.low == 6 && ratio.high == 15);
	ratio = rk_ratio_of(values, 1);
	assert_true(ratio.median == 1 && ratio.low == 1 && ratio.high == 1);
}

TEST(the_running_interval_is_wider)
{
	// 2^20 / (21 * C(20, k)) is 43.8 for k = 3 and 10.3 for k = 4, and 40 is needed.
	struct rk_ratio ratio = running_ratio_of_first(20);
	assert_true(ratio.median == 10.5 && ratio.low == 4 && ratio.high == 17);
	ratio = running_ratio_of_first(RK_LEAST_RUNNING_ROUNDS);
	assert_true(ratio.low == 1 && ratio.high == RK_LEAST_RUNNING_ROUNDS);
	ratio = running_ratio_of_first(RK_LEAST_RUNNING_ROUNDS - 1);
	assert_true(ratio.low == 0 && isinf(ratio.high));
}

static double uniform(void)
{
	return (random_below(1 << 20) + 0.5) / (1 << 20);
}

// Whoever looks after every round and stops at the first claim is the worst case.
TEST(no_rule_for_stopping_makes_false_claims_common)
{
	enum {
		TRIES = 200,
		ROUNDS = 100
	};
	uint32_t running = 0, fixed = 0;
	for (int try = 0; try < TRIES; try++) {
		double values[ROUNDS];
		bool by_running = false, by_fixed = false;
		for (uint32_t n = 1; n <= ROUNDS; n++) {
			values[n - 1] = uniform() / uniform();
			struct rk_ratio a = rk_running_ratio_of(values, n),
					b = rk_ratio_of(values, n);
			by_running |= a.low > 1 || a.high < 1;
			by_fixed |= n >= 6 && (b.low > 1 || b.high < 1);
		}
		running += by_running;
		fixed += by_fixed;
	}
	assert_in_range(running, 0, TRIES / 40);
	assert_in_range(fixed, TRIES / 10, TRIES);
}

// A machine on which times stray by `noise`, one run in ten takes up to twice as long, and the
// speed drifts.
struct script {
	double seconds[RK_NUM_SIDES];
	const char *output[RK_NUM_SIDES];
	double noise;
	uint32_t runs;
};

static struct rk_error *play(struct rk_arena *arena, void *context, enum rk_side side,
			     struct rk_launch launch, struct rk_run *out)
{
	(void)arena, (void)launch;
	struct script *script = context;
	double seconds = script->seconds[side];
	if (script->noise > 0)
		seconds *= (1 + script->noise * (uniform() - uniform())) *
			   (random_below(10) ? 1 : 1 + uniform()) *
			   (1.5 + sin(++script->runs / 300.0));
	*out = (struct rk_run){.cpu_seconds = seconds,
			       .wall_seconds = seconds * (1 + script->noise * uniform()),
			       .out = rk_str(script->output[side] ? script->output[side] : ""),
			       .err = rk_str("")};
	return NULL;
}

static struct rk_error *judge_script(struct script script, struct rk_rules rules,
				     struct rk_comparison *out)
{
	RK_SCRATCH arena = {0};
	rules.command = (const char *[]){"script", NULL};
	RK_CLEANUP(rk_judge_close) struct rk_judge judge = {0};
	RK_TRY(rk_judge_open_with(&rules, play, &script, &judge));
	return rk_judge_compare(&arena, &judge, out);
}

static uint32_t count_findings(double candidate, enum rk_finding finding)
{
	uint32_t count = 0;
	for (int try = 0; try < 100; try++) {
		struct rk_comparison comparison;
		assert_null(judge_script((struct script){{1, 1, candidate}, .noise = 0.02},
					 (struct rk_rules){0}, &comparison));
		assert_in_range(comparison.rounds, RK_LEAST_RUNNING_ROUNDS, 1000);
		count += comparison.finding == finding;
	}
	return count;
}

TEST(equal_builds_are_not_told_apart_and_five_percent_is_caught)
{
	assert_in_range(count_findings(1, RK_WITHIN_NOISE), 95, 100);
	assert_int_equal(count_findings(1.05, RK_SLOWER), 100);
	assert_int_equal(count_findings(0.95, RK_FASTER), 100);
}

static bool passes(double candidate, double least_speedup)
{
	struct rk_rules rules = {.least_speedup = least_speedup};
	struct rk_comparison comparison;
	assert_null(judge_script((struct script){{1, 1, candidate}, .noise = 0.02}, rules,
				 &comparison));
	return rk_comparison_passes(&comparison, &rules);
}

TEST(rounds_go_on_until_the_least_speedup_is_decided)
{
	assert_true(passes(1 / 1.2, 1.19));
	assert_false(passes(1 / 1.2, 1.21));
	assert_false(passes(1, 1));
	assert_true(passes(1, 0.98));
	assert_false(passes(1.03, 0.98));
}

static struct rk_measure measure(double low, double high, double control)
{
	return (struct rk_measure){.speedup = {sqrt(low * high), low, high},
				   .control.median = control};
}

TEST(wall_time_decides_and_the_control_can_object)
{
	struct rk_measure faster = measure(1.1, 1.2, 1), slower = measure(0.8, 0.9, 1),
			  unclear = measure(0.9, 1.2, 1), doubted = measure(1.1, 1.2, 0.8);
	assert_int_equal(rk_joint_finding(&slower, &faster), RK_FASTER);
	assert_int_equal(rk_joint_finding(&faster, &slower), RK_SLOWER);
	assert_int_equal(rk_joint_finding(&slower, &unclear), RK_SLOWER);
	assert_int_equal(rk_joint_finding(&unclear, &doubted), RK_WITHIN_NOISE);
}

static bool wins(struct script script)
{
	struct rk_comparison comparison;
	assert_null(judge_script(script, (struct rk_rules){.rounds = 9}, &comparison));
	return !comparison.difference && rk_measure_wins(&comparison.cpu, 0.01);
}

TEST(a_win_needs_the_same_output_and_more_than_the_control_shows)
{
	assert_true(wins((struct script){.seconds = {1, 1, 0.9}}));
	assert_false(wins((struct script){.seconds = {1, 1, 0.995}}));
	assert_false(wins((struct script){.seconds = {5e-4, 5e-4, 4.5e-4}}));
	assert_false(wins((struct script){.seconds = {1, 1.2, 0.9}}));
	assert_false(wins((struct script){{1, 1, 0.5}, .output[RK_CANDIDATE] = "wrong"}));
	struct rk_comparison comparison;
	struct rk_error *err =
		judge_script((struct script){{1, 1, 1}, .output[RK_CONTROL] = "other"},
			     (struct rk_rules){.rounds = 9}, &comparison);
	assert_non_null(strstr(err->message, "printed 'other' in place of nothing, in line 1"));
	rk_error_free(err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_interval_of_fixed_rounds_is_that_of_the_sign_test),
		cmocka_unit_test(the_running_interval_is_wider),
		cmocka_unit_test(no_rule_for_stopping_makes_false_claims_common),
		cmocka_unit_test(equal_builds_are_not_told_apart_and_five_percent_is_caught),
		cmocka_unit_test(rounds_go_on_until_the_least_speedup_is_decided),
		cmocka_unit_test(wall_time_decides_and_the_control_can_object),
		cmocka_unit_test(a_win_needs_the_same_output_and_more_than_the_control_shows),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
