#include "source/diff.h"
#include "unit.h"

enum step {
	IN_ORDER,
	MOVED,
	EDITED
};

// `expected` has a character for each old line: its new line counted from 0, or '-'.
static void assert_pairs(const char *old_bytes, const char *new_bytes, enum step last,
			 const char *expected)
{
	RK_SCRATCH scratch = {0};
	struct rk_text old = rk_text_split(&scratch, rk_str(old_bytes));
	struct rk_text new = rk_text_split(&scratch, rk_str(new_bytes));
	struct rk_diff diff = rk_diff_init(&scratch, &old, &new);
	rk_diff_in_order(&diff);
	if (last >= MOVED)
		rk_diff_moved(&diff);
	if (last >= EDITED)
		rk_diff_edited(&diff, RK_LEVENSHTEIN);
	char *found = rk_arena_array(&scratch, char, old.num_lines + 1);
	for (uint32_t i = 0; i < old.num_lines; i++)
		found[i] = (char)(diff.to_new[i] == RK_NONE ? '-' : '0' + diff.to_new[i]);
	assert_string_equal(found, expected);
}

TEST(inserted_and_deleted_lines)
{
	assert_pairs("a\nb\nc\nd\n", "x\na\nc\ny\nd\n", IN_ORDER, "1-24");
	assert_pairs("a\nb\n", "", EDITED, "--");
	assert_pairs("", "a\n", EDITED, "");
}

TEST(white_space_and_line_ends_do_not_count)
{
	assert_pairs("if (a)\n\tb = 1;\nc\nd\n", "\xef\xbb\xbfif(a)\r\n    b=1; \r\nc\rd", IN_ORDER,
		     "0123");
}

TEST(repeated_lines_follow_their_anchors)
{
	assert_pairs("f\n}\ng\n}\nh\n}\n", "f\n}\nh\n}\n", IN_ORDER, "01--23");
}

TEST(moved_lines)
{
	const char *old = "f\n}\n}\na\nb\nc\nd\n", *new = "a\nb\nc\nd\nf\n}\n}\n";
	assert_pairs(old, new, IN_ORDER, "---0123");
	assert_pairs(old, new, MOVED, "4560123");
}

TEST(edited_lines_pair_only_if_alike)
{
	const char *old = "a\ntotal += price * count;\nlog(\"done\");\nz\n";
	const char *new = "a\nwhile (x) y--;\ntotal += price * amount;\nreturn 7;\nz\n";
	assert_pairs(old, new, MOVED, "0--4");
	assert_pairs(old, new, EDITED, "02-4");
}

static struct rk_text random_text(struct rk_arena *arena, uint32_t num_lines, uint32_t kinds)
{
	const char *bytes = "";
	for (uint32_t i = 0; i < num_lines; i++) {
		const char *line =
			random_below(8) ? rk_format(arena, "x = f(%u);", random_below(kinds)) : "";
		bytes = rk_format(arena, "%s%s\n", bytes, line);
	}
	return rk_text_split(arena, rk_str(bytes));
}

static void assert_one_to_one(const struct rk_diff *diff, enum step step)
{
	for (uint32_t i = 0, lowest = 0; i < diff->old->num_lines; i++) {
		uint32_t j = diff->to_new[i];
		if (j == RK_NONE)
			continue;
		assert_in_range(j, step == IN_ORDER ? lowest : 0, diff->new->num_lines - 1);
		assert_int_equal(diff->to_old[j], i);
		if (step != EDITED)
			assert_int_equal(diff->old->hash[i], diff->new->hash[j]);
		lowest = j + 1;
	}
	for (uint32_t j = 0; j < diff->new->num_lines; j++)
		if (diff->to_old[j] != RK_NONE)
			assert_int_equal(diff->to_new[diff->to_old[j]], j);
}

TEST(random_texts_pair_one_to_one)
{
	for (unsigned round = 0; round < 600; round++) {
		RK_SCRATCH scratch = {0};
		uint32_t kinds = 1 + random_below(200);
		struct rk_text old = random_text(&scratch, random_below(120), kinds);
		struct rk_text new = random_text(&scratch, random_below(120), kinds);
		struct rk_diff diff = rk_diff_init(&scratch, &old, &new);
		rk_diff_in_order(&diff);
		assert_one_to_one(&diff, IN_ORDER);
		rk_diff_moved(&diff);
		assert_one_to_one(&diff, MOVED);
		rk_diff_edited(&diff, (enum rk_metric)(round % 3));
		assert_one_to_one(&diff, EDITED);

		struct rk_diff same = rk_diff_init(&scratch, &old, &old);
		rk_diff_in_order(&same);
		for (uint32_t i = 0; i < old.num_lines; i++)
			assert_int_equal(same.to_new[i], i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inserted_and_deleted_lines),
		cmocka_unit_test(white_space_and_line_ends_do_not_count),
		cmocka_unit_test(repeated_lines_follow_their_anchors),
		cmocka_unit_test(moved_lines),
		cmocka_unit_test(edited_lines_pair_only_if_alike),
		cmocka_unit_test(random_texts_pair_one_to_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
