// Similarity, weights, bounds, clustering and matching, on cases worked out beforehand.
#include "unit.h"

#include "base/file.h"
#include "base/process.h"
#include "tune/cluster.h"
#include "tune/embedded.h"
#include "tune/files.h"

static struct rk_segment segment(struct rk_arena *arena, const char *shape, uint32_t traits,
				 const uint32_t *weights)
{
	struct rk_segment made = {shape, traits, .num_weights = rk_shape_slots(shape)};
	made.weights = rk_arena_copy(arena, weights, made.num_weights, sizeof(*weights));
	for (uint32_t i = 0; i < made.num_weights; i++)
		made.total += made.weights[i];
	return made;
}

#define ADD(list, shape, traits, ...) \
	rk_push(&arena, list, segment(&arena, shape, traits, (uint32_t[]){__VA_ARGS__}))

// One loop whose header is empty, around one statement with these operands. A capital is a store,
// and '*' an element that is loaded.
static uint32_t weigh(const char *operands, uint32_t multiplies, const struct rk_costs *costs)
{
	RK_SCRATCH arena = {0};
	struct rk_stream stream = {0};
	for (const char *c = operands; *c; c++)
		rk_push(&arena, &stream.operands,
			(struct rk_node_operand){*c == '*' ? RK_NONE : (uint32_t)(*c | 32),
						 .stored = *c >= 'A' && *c <= 'Z'});
	rk_push(&arena, &stream.nodes, (struct rk_source_node){RK_NODE_LOOP, .end = 3});
	rk_push(&arena, &stream.nodes, (struct rk_source_node){RK_NODE_COMPOUND, .end = 3});
	rk_push(&arena, &stream.nodes,
		(struct rk_source_node){RK_NODE_ASSIGNMENT, 3, 0, stream.operands.len,
					.operators[RK_COST_MULTIPLY] = multiplies});
	return rk_segment_of(&arena, &stream, 0, costs).total;
}

TEST(weights_follow_the_rules_for_memory_registers_and_caches)
{
	struct rk_costs costs = {
		.latency[RK_COST_MULTIPLY] = 3, .load = 10, 100, 2, 4, 8, 1 << 20, 1 << 20};
	assert_int_equal(weigh("", 2, &costs), 6);
	assert_int_equal(weigh("**", 0, &costs), 20);	// elements are always loaded
	assert_int_equal(weigh("aaa", 0, &costs), 10);	// a register is loaded once
	assert_int_equal(weigh("AAA", 0, &costs), 100); // a variable is stored once
	assert_int_equal(weigh("aAa", 0, &costs), 120); // one that is assigned gets no register
	assert_int_equal(weigh("ccaaabbbb", 0, &costs), 40); // two registers, for b and a
	costs.instruction_cache = 400, costs.data_cache = 160;
	assert_int_equal(weigh("aa", 5, &costs), 10 + 15 + 5 + 10); // 20 and 16 bytes, in percent
}

TEST(the_pool_counts_similar_segments_and_finds_their_bounds)
{
	RK_SCRATCH arena = {0};
	rk_segments all = {0};
	ADD(&all, "L(C)", 0, 10, 50, 0);
	ADD(&all, "L(L)", 0, 10, 50, 0);
	ADD(&all, "L(C)", 0, 30, 20, 9);
	ADD(&all, "L(C)", RK_TRAIT_CALLS, 1, 1, 1);
	ADD(&all, "L(C)", 0, 20, 25, 4);
	assert_true(rk_segments_similar(&all.data[0], &all.data[2]));
	assert_false(rk_segments_similar(&all.data[0], &all.data[1]));
	rk_segment_pool pool = rk_pool_segments(&arena, &all);
	assert_int_equal(pool.len, 3);
	assert_int_equal(pool.data[0].count, 3);
	uint32_t lower[3], upper[3];
	rk_bounds(pool.data[0].members, 3, lower, upper);
	assert_memory_equal(lower, ((uint32_t[]){10, 20, 0}), sizeof(lower));
	assert_memory_equal(upper, ((uint32_t[]){30, 50, 9}), sizeof(upper));
}

// Up to a weight of 30 set 3 is best, up to 60 set 1, and beyond that nothing gains enough.
struct oracle {
	uint32_t trials, stop_after;
};

static struct rk_error *ask(void *context, struct rk_trial *trial, bool *stop)
{
	struct oracle *oracle = context;
	if ((*stop = oracle->trials == oracle->stop_after))
		return NULL;
	oracle->trials++;
	trial->speedup[0] = 1;
	trial->speedup[1] = trial->weights[0] <= 60 ? 1.2 : 1.02;
	trial->speedup[3] = trial->weights[0] <= 30 ? 1.5 : 0.9;
	return NULL;
}

static void cluster(struct rk_arena *arena, rk_segments *all, struct oracle *oracle,
		    struct rk_template *template)
{
	rk_segment_pool pool = rk_pool_segments(arena, all);
	assert_null(rk_cluster(arena, pool.data, rk_option_sets[RK_GCC], ask, oracle, template));
}

static void assert_range(const struct rk_range *range, uint32_t least, uint32_t most, uint32_t set)
{
	assert_int_equal(range->least, least);
	assert_int_equal(range->most, most);
	assert_int_equal(range->option_set, set);
}

// The mean of all is 60. That of 10, 20, 40 and 50 is 30. 100 and 140 agree, so nothing between
// them is tried.
TEST(clustering_splits_at_the_mean_until_the_bounds_agree_and_resumes)
{
	RK_SCRATCH arena = {0};
	rk_segments all = {0};
	static const uint32_t weights[] = {50, 10, 140, 20, 100, 40};
	for (size_t i = 0; i < RK_LENGTH(weights); i++)
		ADD(&all, "L", 0, weights[i]);
	struct rk_template template = {.shape = "L"};
	struct oracle oracle = {.stop_after = 4};
	cluster(&arena, &all, &oracle, &template);
	assert_int_equal(template.ranges.len, 0);
	assert_int_equal(template.trials.len, 4);
	oracle.stop_after = RK_NONE;
	cluster(&arena, &all, &oracle, &template);
	assert_int_equal(oracle.trials, 6);
	assert_int_equal(template.ranges.len, 3);
	assert_range(&template.ranges.data[0], 10, 30, 3);
	assert_range(&template.ranges.data[1], 31, 60, 1);
	assert_range(&template.ranges.data[2], 61, 140, 0);
	assert_true(template.ranges.data[0].speedup == 1.5);
}

TEST(ranges_cover_every_member_once_and_never_take_an_option_that_loses)
{
	for (int round = 0; round < 300; round++) {
		RK_SCRATCH arena = {0};
		rk_segments all = {0};
		for (uint32_t n = 1 + random_below(40); n; n--)
			ADD(&all, "L(C)", 0, random_below(100), random_below(50), random_below(9));
		struct rk_template template = {.shape = "L(C)"};
		cluster(&arena, &all, &(struct oracle){.stop_after = RK_NONE}, &template);
		for (uint32_t i = 1; i < template.ranges.len; i++)
			assert_int_equal(template.ranges.data[i].least,
					 template.ranges.data[i - 1].most + 1);
		struct rk_database db = {.templates = {&template, 1, 1}};
		rk_each (member, &all) {
			const struct rk_range *range =
				rk_database_match(&db, member, RK_PRECISE).range;
			assert_non_null(range);
			assert_true(member->weights[0] <= (range->option_set == 3 ? 30 : 60) ||
				    !range->option_set);
		}
	}
}

TEST(precise_matching_needs_every_weight_and_fuzzy_only_their_sum)
{
	RK_SCRATCH arena = {0};
	struct rk_range range = {(uint32_t[]){10, 20, 0}, (uint32_t[]){30, 40, 5}, .least = 35, 70};
	struct rk_template template = {"L(C)", .ranges = {&range, 1, 1}};
	struct rk_database db = {.templates = {&template, 1, 1}};
	rk_segments all = {0};
	ADD(&all, "L(C)", 0, 30, 20, 5);
	ADD(&all, "L(C)", 0, 31, 20, 5);
	ADD(&all, "L(C)", 0, 31, 40, 0);
	ADD(&all, "L(C)", RK_TRAIT_FLOATING, 30, 20, 5);
	ADD(&all, "L(L)", 0, 30, 20, 5);
	for (uint32_t i = 0; i < all.len; i++) {
		assert_int_equal(rk_database_match(&db, &all.data[i], RK_PRECISE).range != NULL,
				 i < 1);
		assert_int_equal(rk_database_match(&db, &all.data[i], RK_FUZZY).range != NULL,
				 i < 2);
		assert_int_equal(rk_database_match(&db, &all.data[i], RK_FUZZY).similar, i < 4);
	}
}

TEST(a_shipped_database_is_written_as_it_was_read)
{
	RK_SCRATCH arena = {0};
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	assert_null(rk_temporary_make(&folder));
	const char *path = rk_path_join(&arena, folder.path, "copy.db");
	for (enum rk_family family = 0; family < RK_NUM_FAMILIES; family++) {
		struct rk_database db;
		assert_null(rk_database_shipped(&arena, family, &db));
		assert_int_equal(db.compiler.family, family);
		assert_null(rk_database_write(&db, path));
		struct rk_str text;
		assert_null(rk_file_load(&arena, path, &text));
		assert_string_equal(text.data,
				    family == RK_GCC ? rk_gcc_database : rk_clang_database);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(weights_follow_the_rules_for_memory_registers_and_caches),
		cmocka_unit_test(the_pool_counts_similar_segments_and_finds_their_bounds),
		cmocka_unit_test(clustering_splits_at_the_mean_until_the_bounds_agree_and_resumes),
		cmocka_unit_test(
			ranges_cover_every_member_once_and_never_take_an_option_that_loses),
		cmocka_unit_test(precise_matching_needs_every_weight_and_fuzzy_only_their_sum),
		cmocka_unit_test(a_shipped_database_is_written_as_it_was_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
