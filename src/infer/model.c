// Each way's words are weighed and summed into one more feature. Then each tree asks a few
// questions about the features, and their answers add up.
#include "infer/model.h"

#include <pthread.h>

enum {
	DEPTH = 6,
	LEAVES = 1 << DEPTH,
	LEAF_UNIT = 1024, // stored steps in one unit of log-odds
	NO_VERDICT = 128, // the feature of words that weigh nothing
	SLOTS = 1 << 14,
};

struct word {
	uint32_t hash;
	int8_t weight; // never 0
};

// Complete, and in heap order: node n leads to 2n + 2 if its feature is above its bound, else to
// 2n + 1.
struct tree {
	uint8_t feature[LEAVES - 1], bound[LEAVES - 1];
	int16_t leaf[LEAVES];
};

#include "infer/model.inc"

_Static_assert(RK_LENGTH(words) <= SLOTS / 2, "the table of words is too full");
static struct word table[SLOTS];

static struct word *slot_of(uint32_t hash)
{
	uint32_t at = hash % SLOTS;
	while (table[at].weight && table[at].hash != hash)
		at = (at + 1) % SLOTS;
	return &table[at];
}

static void fill_table(void)
{
	for (size_t i = 0; i < RK_LENGTH(words); i++)
		*slot_of(words[i].hash) = words[i];
}

static uint8_t verdict(const struct rk_words_seen *seen)
{
	int sum = NO_VERDICT;
	for (uint32_t i = 0; i < seen->len; i++)
		sum += slot_of(seen->hash[i])->weight;
	return (uint8_t)RK_MAX(0, RK_MIN(sum, UINT8_MAX));
}

double rk_model_odds(struct rk_features *features)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, fill_table);
	for (unsigned way = 0; way < 2; way++)
		rk_way_features(features, way)[RK_WAY_WORDS] = verdict(&features->words[way]);
	int32_t sum = 0;
	for (size_t t = 0; t < RK_LENGTH(trees); t++) {
		size_t node = 0;
		// Without a branch, the processor walks several trees at once.
#pragma GCC unroll 6
		for (unsigned level = 0; level < DEPTH; level++)
			node = 2 * node + 1 +
			       (features->value[trees[t].feature[node]] > trees[t].bound[node]);
		sum += trees[t].leaf[node - (LEAVES - 1)];
	}
	return (double)sum / (double)LEAF_UNIT;
}
