#include "source/similarity.h"
#include "unit.h"

enum {
	MAX_LENGTH = 300
};

// The textbook tables, one row at a time.
static size_t plain_edit_distance(struct rk_str a, struct rk_str b)
{
	size_t row[RK_SIMILARITY_SPAN + 1];
	for (size_t j = 0; j <= b.len; j++)
		row[j] = j;
	for (size_t i = 0; i < a.len; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 0; j < b.len; j++) {
			size_t replaced = diagonal + (a.data[i] != b.data[j]);
			diagonal = row[j + 1];
			row[j + 1] = RK_MIN(replaced, RK_MIN(row[j], row[j + 1]) + 1);
		}
	}
	return row[b.len];
}

static size_t plain_subsequence(struct rk_str a, struct rk_str b)
{
	size_t row[RK_SIMILARITY_SPAN + 1] = {0};
	for (size_t i = 0; i < a.len; i++) {
		for (size_t j = 0, diagonal = 0; j < b.len; j++) {
			size_t above = row[j + 1];
			row[j + 1] = a.data[i] == b.data[j] ? diagonal + 1 : RK_MAX(row[j], above);
			diagonal = above;
		}
	}
	return row[b.len];
}

static size_t plain_prefix(struct rk_str a, struct rk_str b)
{
	size_t len = 0;
	while (len < a.len && len < b.len && a.data[len] == b.data[len])
		len++;
	return len;
}

static void assert_shared(enum rk_metric metric, struct rk_str a, struct rk_str b, size_t shared)
{
	double longer = (double)RK_MAX(a.len, b.len);
	assert_int_equal(rk_count_round(rk_similarity(metric, a, b) * longer), shared);
	assert_int_equal(rk_count_round(rk_similarity(metric, b, a) * longer), shared);
}

static void assert_agrees(struct rk_str a, struct rk_str b)
{
	assert_shared(RK_LEVENSHTEIN, a, b, RK_MAX(a.len, b.len) - plain_edit_distance(a, b));
	assert_shared(RK_LCS, a, b, plain_subsequence(a, b));
	assert_shared(RK_PREFIX, a, b, plain_prefix(a, b));
}

static struct rk_str random_text(char *buffer, size_t len, uint32_t letters)
{
	for (size_t i = 0; i < len; i++)
		buffer[i] = (char)(255 - random_below(letters));
	return (struct rk_str){buffer, len};
}

TEST(known_values)
{
	assert_shared(RK_LEVENSHTEIN, rk_str("kitten"), rk_str("sitting"), 4);
	assert_shared(RK_LEVENSHTEIN, rk_str("abcd"), rk_str("bcda"), 2);
	assert_shared(RK_LCS, rk_str("abcd"), rk_str("bcda"), 3);
	assert_shared(RK_PREFIX, rk_str("parse_int"), rk_str("parse_float"), 6);
	for (enum rk_metric metric = RK_LEVENSHTEIN; metric <= RK_PREFIX; metric++) {
		assert_true(rk_similarity(metric, rk_str(""), rk_str("")) == 1);
		assert_true(rk_similarity(metric, rk_str(""), rk_str("a")) == 0);
	}
}

TEST(lengths_around_each_stripe)
{
	static const size_t lengths[] = {1, 2, 63, 64, 65, 127, 128, 129, 192, RK_SIMILARITY_SPAN};
	static const uint32_t alphabets[] = {1, 2, 5, 256};
	char a[RK_SIMILARITY_SPAN], b[RK_SIMILARITY_SPAN];
	for (size_t i = 0; i < RK_LENGTH(lengths); i++) {
		for (size_t j = 0; j < RK_LENGTH(lengths); j++) {
			for (size_t k = 0; k < RK_LENGTH(alphabets); k++) {
				struct rk_str x = random_text(a, lengths[i], alphabets[k]);
				struct rk_str y = random_text(b, lengths[j], alphabets[k]);
				// Unequal ends keep the lengths from being trimmed.
				a[0] = a[x.len - 1] = 'a';
				assert_agrees(x, y);
			}
		}
	}
}

TEST(lightly_edited_copies)
{
	char a[MAX_LENGTH], b[2 * MAX_LENGTH];
	for (unsigned round = 0; round < 500; round++) {
		struct rk_str x = random_text(a, random_below(MAX_LENGTH), 2 + random_below(20));
		size_t len = 0;
		for (size_t i = 0; i < x.len; i++) {
			if (!random_below(30))
				b[len++] = a[random_below((uint32_t)x.len)];
			if (random_below(30))
				b[len++] = a[i];
		}
		assert_agrees(x, (struct rk_str){b, len});
	}
}

TEST(what_lies_past_the_span_counts_as_different)
{
	char a[3 * RK_SIMILARITY_SPAN], b[sizeof(a)];
	memset(a, 'x', sizeof(a));
	memset(b, 'x', sizeof(b));
	b[0] = b[sizeof(b) - 1] = 'y';
	struct rk_str x = {a, sizeof(a)}, y = {b, sizeof(b)};
	assert_shared(RK_LEVENSHTEIN, x, y, RK_SIMILARITY_SPAN - 1);
	assert_shared(RK_LCS, x, y, RK_SIMILARITY_SPAN - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(known_values),
		cmocka_unit_test(lengths_around_each_stripe),
		cmocka_unit_test(lightly_edited_copies),
		cmocka_unit_test(what_lies_past_the_span_counts_as_different),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
