// The table that runs in the user's process, against a sorted list that does as the paper says.
#include "unit.h"

#include "model/values/counts.h"

struct reference {
	struct rk_value_count list[RK_TABLE_ENTRIES];
	uint32_t len;
	uint64_t since_clear, interval;
};

static void reference_note(struct reference *r, uint64_t value)
{
	uint32_t at = 0;
	while (at < r->len && r->list[at].value != value)
		at++;
	if (at == r->len) {
		at = r->len < 10 ? r->len++ : 9;
		r->list[at] = (struct rk_value_count){value, 0};
	}
	for (r->list[at].count++; at && r->list[at - 1].count < r->list[at].count; at--) {
		struct rk_value_count passed = r->list[at - 1];
		r->list[at - 1] = r->list[at];
		r->list[at] = passed;
	}
	if (++r->since_clear < RK_MAX(r->interval, 2000))
		return;
	r->len = RK_MIN(r->len, 5);
	r->interval = r->len == 5 ? 2 * r->list[4].count : 0;
	r->since_clear = 0;
}

static void assert_same(const struct rk_value_table *table, const struct reference *r)
{
	for (unsigned rank = 0; rank < RK_TABLE_ENTRIES; rank++) {
		unsigned entry = rk_table_entry(table->ranking ^ RK_FIRST_RANKING, rank);
		assert_int_equal(table->count[entry], rank < r->len ? r->list[rank].count : 0);
		if (rank < r->len)
			assert_int_equal(table->value[entry], r->list[rank].value);
	}
}

// Streams are even or skewed, and some move on to other values halfway.
TEST(table_equals_the_reference)
{
	static const uint32_t ranges[] = {1, 2, 5, 6, 7, 10, 11, 16, 100, 1U << 30};
	bool interval_grew = false;
	for (uint32_t round = 0; round < 8 * RK_LENGTH(ranges); round++) {
		struct rk_value_table table = {0};
		struct reference reference = {0};
		uint32_t range = ranges[round / 8], length = 30000;
		uint64_t last = 0, changes = 0;
		for (uint64_t call = 1; call <= length; call++) {
			uint64_t value = random_below(round & 1 ? random_below(range) + 1 : range);
			value += round & 2 && call > length / 3 ? 3 : 0;
			value -= round & 4 ? 2 : 0;
			changes += call > 1 && value != last;
			last = value;
			rk_table_note(&table, value, call);
			reference_note(&reference, value);
			if (call < 50 || call % 125 == 0)
				assert_same(&table, &reference);
		}
		assert_int_equal(table.changes, changes);
		interval_grew |= reference.interval > 2000;
	}
	assert_true(interval_grew);
}

// A record of one parameter that was given each of `values` that many times.
static struct rk_str record_of(struct rk_arena *arena, const uint64_t *values, uint32_t count)
{
	size_t size = sizeof(struct rk_value_record) + sizeof(struct rk_value_table);
	struct rk_value_record *record = rk_arena_alloc(arena, 1, size);
	*record = (struct rk_value_record){.function = 0x1000, .parameters = 4};
	for (uint32_t i = 0; i < count; i++)
		for (uint64_t n = 0; n < values[i]; n++)
			rk_table_note(record->tables, values[i], ++record->calls);
	return (struct rk_str){(const char *)record, size};
}

TEST(runs_add_up_and_survive_a_round_trip)
{
	RK_SCRATCH arena = {0};
	rk_value_counts counts = {0}, again = {0};
	assert_null(rk_value_counts_parse(&arena, record_of(&arena, (uint64_t[]){5, 7}, 2), 1,
					  &counts));
	assert_null(rk_value_counts_parse(&arena, record_of(&arena, (uint64_t[]){2, 5}, 2), 3,
					  &counts));
	assert_null(rk_value_counts_sum(&arena, &counts));
	assert_null(
		rk_value_counts_parse(&arena, rk_value_counts_encode(&arena, &counts), 1, &again));
	assert_int_equal(again.len, 1);
	assert_int_equal(again.data->calls, 12 + 3 * 7);
	assert_int_equal(again.data->streams->changes, 1 + 3);
	const struct rk_value_count expected[] = {{5, 20}, {7, 7}, {2, 6}};
	assert_int_equal(again.data->streams->top.len, RK_LENGTH(expected));
	for (size_t i = 0; i < RK_LENGTH(expected); i++) {
		assert_int_equal(again.data->streams->top.data[i].value, expected[i].value);
		assert_int_equal(again.data->streams->top.data[i].count, expected[i].count);
	}
}

static void assert_refused(struct rk_str bytes, uint64_t weight)
{
	RK_SCRATCH arena = {0};
	struct rk_error *err = rk_value_counts_parse(&arena, bytes, weight, &(rk_value_counts){0});
	assert_non_null(err);
	rk_error_free(err);
}

TEST(damaged_records_are_refused)
{
	RK_SCRATCH arena = {0};
	struct rk_str bytes = record_of(&arena, (uint64_t[]){5, 7}, 2);
	for (size_t len = 1; len < bytes.len; len++)
		assert_refused(rk_str_head(bytes, len), 1);
	assert_refused(bytes, UINT64_MAX / 4);
	((struct rk_value_record *)bytes.data)->calls--;
	assert_refused(bytes, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_equals_the_reference),
		cmocka_unit_test(runs_add_up_and_survive_a_round_trip),
		cmocka_unit_test(damaged_records_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
