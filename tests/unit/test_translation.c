// BOLT's translation table, built by hand.
#include "base/bytes.h"
#include "binary/translation.h"

#include "unit.h"

enum {
	HOT = 0x1000,
	COLD = 0x9000,
	NEXT_COLD = 0x9100
};

// A cold part of function 0 whose landmarks are branches at `outputs`, all from input offset 0x20.
static void put_cold(struct rk_bytes *out, uint64_t *address, uint64_t start,
		     const uint64_t *outputs, size_t count)
{
	const uint64_t head[] = {start - *address, 0, 0, count, 0};
	for (size_t i = 0; i < RK_LENGTH(head); i++)
		rk_put_uleb(out, head[i]);
	*address = start;
	for (size_t i = 0; i < count; i++) {
		rk_put_uleb(out, start + outputs[i] - *address);
		*address = start + outputs[i];
		rk_put_sleb(out, i ? 0 : 2 * 0x20 + 1);
	}
}

static struct rk_error *parse(struct rk_arena *arena, uint64_t second, struct rk_translation *out)
{
	struct rk_bytes note = {.arena = arena};
	uint64_t address = HOT;
	rk_put(&note, "\5\0\0\0\0\0\0\0\1\0\0\0BOLT\0\0\0\0", 20);
	rk_put_uleb(&note, 1);
	rk_put_uleb(&note, HOT);
	rk_put_uint(&note, 0, 8); // its hash
	rk_put_uint(&note, 0, 4); // no blocks, further entries or landmarks
	rk_put_uleb(&note, 2);
	put_cold(&note, &address, COLD, (uint64_t[]){4, second}, 2);
	put_cold(&note, &address, NEXT_COLD, (uint64_t[]){6}, 1);
	rk_put_at(&note, 4, note.list.len - 20);
	return rk_translation_parse(arena, rk_bytes_str(&note), out);
}

TEST(a_branch_in_the_hot_part_is_passed_over)
{
	RK_SCRATCH arena = {0};
	struct rk_translation table;
	assert_null(parse(&arena, (uint32_t)(HOT + 8 - COLD), &table));
	assert_int_equal(rk_translation_piece(&table, COLD)->landmarks.len, 1);
	const struct rk_piece *next = rk_translation_piece(&table, NEXT_COLD);
	assert_non_null(next);
	assert_int_equal(next->function, HOT);
	assert_int_equal(rk_piece_landmark(next, 6)->input, 0x20);
}

TEST(landmarks_out_of_order_are_refused)
{
	RK_SCRATCH arena = {0};
	struct rk_translation table;
	struct rk_error *err = parse(&arena, 3, &table);
	assert_non_null(err);
	rk_error_free(err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_branch_in_the_hot_part_is_passed_over),
		cmocka_unit_test(landmarks_out_of_order_are_refused)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
