// Both table-filling metrics keep a column of the table in the bits of a word: Myers's algorithm
// for edit distance, and Hyyro's for the common subsequence. A string longer than a word is taken
// 64 bytes at a time, and each stripe hands one carry per byte of the other string to the next.
#include "source/similarity.h"

bool rk_metric_parse(const char *name, enum rk_metric *out)
{
	static const char *const names[] = {
		[RK_LEVENSHTEIN] = "levenshtein", [RK_LCS] = "lcs", [RK_PREFIX] = "prefix"};
	for (size_t i = 0; i < RK_LENGTH(names); i++) {
		if (strcmp(name, names[i]) == 0) {
			*out = (enum rk_metric)i;
			return true;
		}
	}
	return false;
}

// For each byte of `text`, sets the bits of the places where `stripe` holds it.
static void mark_places(uint64_t places[static 256], struct rk_str stripe, struct rk_str text)
{
	for (size_t i = 0; i < text.len; i++)
		places[(uint8_t)text.data[i]] = 0;
	for (size_t i = 0; i < stripe.len; i++)
		places[(uint8_t)stripe.data[i]] = 0;
	for (size_t i = 0; i < stripe.len; i++)
		places[(uint8_t)stripe.data[i]] |= (uint64_t)1 << i;
}

static size_t edit_distance(struct rk_str a, struct rk_str b)
{
	uint64_t places[256];
	// How the row below the last stripe changes from one column to the next: 1 up, 2 down.
	uint8_t step[RK_SIMILARITY_SPAN];
	memset(step, 1, b.len);
	for (struct rk_str rest = a; rest.len; rest = rk_str_skip(rest, 64)) {
		struct rk_str stripe = rk_str_head(rest, 64);
		mark_places(places, stripe, b);
		uint64_t rises = UINT64_MAX, falls = 0;
		for (size_t j = 0; j < b.len; j++) {
			uint64_t up_in = step[j] & 1U, down_in = step[j] >> 1;
			uint64_t equal = places[(uint8_t)b.data[j]] | down_in;
			uint64_t level = (((equal & rises) + rises) ^ rises) | equal | falls;
			uint64_t up = falls | ~(level | rises), down = level & rises;
			size_t last = stripe.len - 1;
			step[j] = (uint8_t)((up >> last & 1) | (down >> last & 1) << 1);
			up = up << 1 | up_in;
			down = down << 1 | down_in;
			rises = down | ~(level | up);
			falls = level & up;
		}
	}
	size_t distance = a.len;
	for (size_t j = 0; j < b.len; j++)
		distance = distance + (step[j] & 1U) - (step[j] >> 1);
	return distance;
}

static size_t common_subsequence(struct rk_str a, struct rk_str b)
{
	uint64_t places[256];
	bool carry[RK_SIMILARITY_SPAN];
	memset(carry, 0, b.len);
	size_t length = 0;
	for (struct rk_str rest = a; rest.len; rest = rk_str_skip(rest, 64)) {
		mark_places(places, rk_str_head(rest, 64), b);
		uint64_t unused = UINT64_MAX;
		for (size_t j = 0; j < b.len; j++) {
			uint64_t hits = unused & places[(uint8_t)b.data[j]], sum;
			bool overflow = __builtin_add_overflow(unused, hits, &sum);
			carry[j] =
				__builtin_add_overflow(sum, (uint64_t)carry[j], &sum) || overflow;
			unused = sum | (unused & ~hits);
		}
		length += (size_t)__builtin_popcountll(~unused);
	}
	return length;
}

double rk_similarity(enum rk_metric metric, struct rk_str a, struct rk_str b)
{
	size_t longer = RK_MAX(a.len, b.len), shared = 0;
	if (!longer)
		return 1;
	while (shared < RK_MIN(a.len, b.len) && a.data[shared] == b.data[shared])
		shared++;
	if (metric == RK_PREFIX || shared == RK_MIN(a.len, b.len))
		return (double)shared / (double)longer;
	a = rk_str_skip(a, shared);
	b = rk_str_skip(b, shared);
	for (; a.len && b.len && a.data[a.len - 1] == b.data[b.len - 1]; a.len--, b.len--)
		shared++;
	a = rk_str_head(a, RK_SIMILARITY_SPAN);
	b = rk_str_head(b, RK_SIMILARITY_SPAN);
	if (metric == RK_LCS)
		shared += common_subsequence(a, b);
	else
		shared += RK_MAX(a.len, b.len) - edit_distance(a, b);
	return (double)shared / (double)longer;
}
