// Child programs.
#include "unit.h"

#include "base/file.h"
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_gets_its_folder_and_settings),
		cmocka_unit_test(a_child_is_killed_at_its_time_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
