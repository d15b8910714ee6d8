// A proxy, parsed as any source is, has the shape, traits and weight that it was written for.
#include "../unit.h"

#include "base/file.h"
#include "base/process.h"
#include "tune/loops.h"
#include "tune/proxy.h"

static struct rk_segment parse_back(struct rk_arena *arena, const struct rk_proxy *proxy,
				    uint32_t variant)
{
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	assert_null(rk_temporary_make(&folder));
	const char *path = rk_path_join(arena, folder.path, "proxy.c");
	RK_CLEANUP(rk_output_close) struct rk_output out = {0};
	assert_null(rk_output_open(path, &out));
	rk_proxy_write(out.stream, proxy, variant, rk_option_sets[RK_GCC], 0);
	assert_null(rk_output_commit(&out));
	rk_compiles compiles = {0};
	assert_null(rk_compiles_add(arena, path, "cc", &(rk_argv){0}, &compiles));
	struct rk_loop_file file = rk_loops_parse(arena, compiles.data, NULL).data[0];
	assert_string_equal(file.problem ? file.problem : "", "");
	return rk_segment_of(arena, &file.stream, 0, proxy->costs);
}

TEST(proxies_stand_for_their_instance)
{
	static const char *const shapes[] = {"L",	  "L(L)",    "L(C)",	"L(CE)",
					     "L(LL)",	  "L(L(L))", "L(L(C))", "L(C(L))",
					     "L(CE(CE))", "L(S(C))"};
	RK_SCRATCH arena = {0};
	struct rk_costs costs;
	assert_null(rk_costs_load(NULL, &costs));
	for (uint32_t round = 0; round < 160; round++) {
		const char *shape = shapes[round % RK_LENGTH(shapes)];
		uint32_t weights[16] = {0}, total = 0, slot = 0;
		// The slot between a condition and its `else` is always empty.
		for (const char *at = shape; *at; at++) {
			if (*at != '(' && *at != ')')
				total += weights[slot++] = 30 + random_below(90);
			if (*at != '(' && at[1] && at[1] != '(')
				total += weights[slot++] = at[1] == 'E' ? 0 : 20 * random_below(3);
		}
		struct rk_proxy proxy = {shape, round / RK_LENGTH(shapes), weights, &costs};
		struct rk_segment segment = parse_back(&arena, &proxy, round % RK_NUM_VARIANTS);
		assert_string_equal(segment.shape, shape);
		assert_int_equal(segment.num_weights, slot);
		assert_int_equal(segment.traits, proxy.traits);
		assert_in_range(segment.total, total * 3 / 4, total * 5 / 4);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(proxies_stand_for_their_instance)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
