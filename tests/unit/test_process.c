// Child programs, and the statistics of paired runs.
#include "unit.h"

#include "base/file.h"
#include "base/paired.h"
#include "base/process.h"

TEST(a_child_gets_its_folder_and_settings)
{
	RK_SCRATCH arena = {0};
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	assert_null(rk_temporary_make(&folder));
	const char *argv[] = {"sh", "-c", "pwd -P; echo $HOME >&2; touch left; exit 7", NULL};
	struct rk_process process = {argv, folder.path, (const char *[]){"HOME=away", NULL}, true,
				     0};
	struct rk_process_result result;
	assert_null(rk_process_run(&arena, &process, &result));
	assert_int_equal(result.status, 7);
	assert_string_equal(result.out.data, rk_format(&arena, "%s\n", folder.path));
	struct rk_error *err = rk_process_check(&arena, &process, &result);
	assert_string_equal(err->message, "sh ended with status 7: away");
	rk_error_free(err);
	const char *path = rk_format(&arena, "%s", folder.path);
	rk_temporary_remove(&folder);
	assert_false(rk_is_directory(path));
}

TEST(a_child_is_killed_at_its_time_limit)
{
	RK_SCRATCH arena = {0};
	struct rk_process process = {(const char *[]){"sleep", "100", NULL}, .time_limit = 0.01};
	struct rk_process_result result;
	assert_null(rk_process_run(&arena, &process, &result));
	assert_true(result.timed_out);
}

TEST(the_interval_is_that_of_the_sign_test)
{
	double values[20];
	for (int i = 0; i < 20; i++)
		values[i] = 20 - i;
	struct rk_ratio ratio = rk_ratio_of(values, 20);
	assert_true(ratio.median == 10.5 && ratio.low == 6 && ratio.high == 15);
	ratio = rk_ratio_of(values, 1);
	assert_true(ratio.median == 1 && ratio.low == 1 && ratio.high == 1);
}

struct script {
	double seconds[RK_NUM_SIDES];
	uint64_t output[RK_NUM_SIDES];
};

static struct rk_error *play(void *context, enum rk_side side, double *seconds, uint64_t *output)
{
	const struct script *script = context;
	*seconds = script->seconds[side];
	*output = script->output[side];
	return NULL;
}

static bool wins(struct script script)
{
	struct rk_paired paired;
	assert_null(rk_paired_measure(play, &script, 9, &paired));
	return rk_paired_wins(&paired, 0.01);
}

TEST(a_win_needs_the_same_output_and_more_than_the_control_shows)
{
	assert_true(wins((struct script){.seconds = {1, 1, 0.9}}));
	assert_false(wins((struct script){.seconds = {1, 1, 0.995}}));
	assert_false(wins((struct script){.seconds = {1, 1.2, 0.9}}));
	assert_false(wins((struct script){{1, 1, 0.5}, {0, 0, 1}}));
	struct rk_paired paired;
	struct rk_error *err =
		rk_paired_measure(play, &(struct script){{1, 1, 1}, {0, 1, 0}}, 9, &paired);
	assert_non_null(err);
	rk_error_free(err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_gets_its_folder_and_settings),
		cmocka_unit_test(a_child_is_killed_at_its_time_limit),
		cmocka_unit_test(the_interval_is_that_of_the_sign_test),
		cmocka_unit_test(a_win_needs_the_same_output_and_more_than_the_control_shows),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
