#include "base/heap.h"
#include "base/pool.h"
#include "base/str.h"
#include "unit.h"

enum {
	COUNT = 3000
};

TEST(arena_memory_is_zeroed_aligned_and_disjoint)
{
	RK_SCRATCH scratch = {0};
	uint64_t *arrays[200];
	uint32_t lengths[RK_LENGTH(arrays)];
	for (size_t i = 0; i < RK_LENGTH(arrays); i++) {
		rk_arena_array(&scratch, char, random_below(9));
		lengths[i] = random_below(i % 50 ? 100 : 100000);
		arrays[i] = rk_arena_array(&scratch, uint64_t, lengths[i]);
		assert_int_equal((uintptr_t)arrays[i] % _Alignof(uint64_t), 0);
		for (uint32_t j = 0; j < lengths[i]; j++)
			arrays[i][j] += i + 1;
	}
	for (size_t i = 0; i < RK_LENGTH(arrays); i++)
		for (uint32_t j = 0; j < lengths[i]; j++)
			assert_int_equal(arrays[i][j], i + 1);
}

TEST(a_map_agrees_with_an_array)
{
	RK_SCRATCH scratch = {0};
	struct rk_map map = {0};
	uint32_t *plain = rk_arena_ids(&scratch, COUNT), len = 0;
	for (uint32_t value = 0; value < 2 * COUNT; value++) {
		uint32_t key = random_below(COUNT);
		assert_int_equal(rk_map_get(&map, rk_pair(key, 0)), plain[key]);
		len += plain[key] == RK_NONE;
		plain[key] = RK_MIN(plain[key], value);
		assert_int_equal(rk_map_add(&scratch, &map, rk_pair(key, 0), value), plain[key]);
	}
	assert_int_equal(map.len, len);
}

static int compare_keys(const void *a, const void *b)
{
	return RK_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(keys_sort_as_qsort_does_and_are_found_again)
{
	for (uint32_t count = 1; count < 10 * COUNT; count += 1 + count / 3) {
		RK_SCRATCH scratch = {0};
		rk_keys keys = {0};
		uint32_t range = count % 2 ? 20 : UINT32_MAX;
		while (keys.len < count) {
			uint32_t high = random_below(range);
			rk_push(&scratch, &keys, rk_pair(high, random_below(range) & ~1U));
		}
		uint64_t *plain = rk_arena_clone(&scratch, keys.data, count);
		rk_sort(plain, count, sizeof(*plain), compare_keys);
		rk_keys_sort(keys.data, count);
		assert_memory_equal(keys.data, plain, count * sizeof(*plain));

		uint32_t unique = rk_keys_unique(keys.data, count), rank = 0;
		for (uint32_t i = 0; i < count; i++) {
			rank += i && plain[i] != plain[i - 1];
			assert_int_equal(rk_keys_find(keys.data, unique, plain[i]), rank);
			assert_int_equal(rk_keys_find(keys.data, unique, plain[i] + 1), RK_NONE);
			assert_int_equal(rk_keys_lower_bound(keys.data, unique, plain[i] + 1),
					 rank + 1);
		}
		assert_int_equal(unique, rank + 1);
	}
}

TEST(a_heap_gives_the_lowest_priority_then_the_lowest_item)
{
	RK_SCRATCH scratch = {0};
	rk_heap heap = {0};
	uint64_t plain[COUNT];
	for (uint32_t i = 0; i < COUNT; i++) {
		plain[i] = rk_pair(random_below(100), COUNT - i);
		rk_heap_push(&scratch, &heap, (int64_t)rk_high(plain[i]) - 50, rk_low(plain[i]));
	}
	rk_sort(plain, COUNT, sizeof(*plain), compare_keys);
	for (uint32_t i = 0; i < COUNT; i++) {
		struct rk_heap_entry entry = rk_heap_pop(&heap);
		assert_int_equal(entry.priority + 50, rk_high(plain[i]));
		assert_int_equal(entry.item, rk_low(plain[i]));
	}
	assert_int_equal(heap.len, 0);
}

TEST(groups_list_their_items_in_order)
{
	RK_SCRATCH scratch = {0};
	const uint32_t group[] = {2, 0, RK_NONE, 2, 0}, first[] = {0, 2, 2, 4},
		       item[] = {1, 4, 0, 3};
	struct rk_groups groups = rk_group_by(&scratch, group, sizeof(*group), 5, 3);
	assert_memory_equal(groups.first, first, sizeof(first));
	assert_memory_equal(groups.item, item, sizeof(item));
}

TEST(strings_are_numbered_once)
{
	RK_SCRATCH scratch = {0};
	struct rk_strings pool = {0};
	for (uint32_t i = 0; i < 2 * COUNT; i++) {
		const char *text = rk_format(&scratch, "name%u", i % COUNT);
		assert_int_equal(rk_strings_find(&pool, rk_str(text)),
				 i < COUNT ? RK_NONE : i - COUNT);
		assert_int_equal(rk_strings_add(&scratch, &pool, rk_str(text)), i % COUNT);
		assert_string_equal(pool.text.data[i % COUNT], text);
	}
}

TEST(numbers_stop_at_their_limits)
{
	uint64_t value;
	assert_true(rk_str_to_number(rk_str("18446744073709551615"), 10, &value));
	assert_int_equal(value, UINT64_MAX);
	assert_true(rk_str_to_number(rk_str("fF"), 16, &value));
	assert_int_equal(value, 255);
	const char *bad[] = {"", "18446744073709551616", "-1", "1a", "1 "};
	for (size_t i = 0; i < RK_LENGTH(bad); i++)
		assert_false(rk_str_to_number(rk_str(bad[i]), 10, &value));
	assert_int_equal(rk_count_add(RK_COUNT_MAX, 1), RK_COUNT_MAX);
	assert_int_equal(rk_count_round(1e30), RK_COUNT_MAX);
}

static void visit(void *context, __attribute__((unused)) struct rk_worker *worker, uint32_t item)
{
	((uint32_t *)context)[item]++;
}

TEST(a_pool_runs_each_item_once)
{
	static struct rk_pool pool;
	for (uint32_t threads = 1; threads <= 4; threads++) {
		uint32_t visits[COUNT] = {0};
		rk_pool_init(&pool, threads, NULL);
		rk_pool_run(&pool, "nothing", 0, visit, visits);
		rk_pool_run(&pool, "visiting", COUNT, visit, visits);
		rk_pool_deinit(&pool);
		for (uint32_t i = 0; i < COUNT; i++)
			assert_int_equal(visits[i], 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arena_memory_is_zeroed_aligned_and_disjoint),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(keys_sort_as_qsort_does_and_are_found_again),
		cmocka_unit_test(a_heap_gives_the_lowest_priority_then_the_lowest_item),
		cmocka_unit_test(groups_list_their_items_in_order),
		cmocka_unit_test(strings_are_numbered_once),
		cmocka_unit_test(numbers_stop_at_their_limits),
		cmocka_unit_test(a_pool_runs_each_item_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
