#include "match/pairs.h"

#include "base/map.h"

rk_keys rk_pair_equal(struct rk_arena *arena, const uint64_t *old, uint32_t num_old,
		      const uint64_t *new, uint32_t num_new, enum rk_ties ties)
{
	rk_keys pairs = {0};
	uint32_t taking_part = 0;
	for (uint32_t j = 0; j < num_new; j++)
		taking_part += new[j] != 0;
	if (!taking_part || !num_old)
		return pairs;
	// Equal new keys form a chain, whose head moves on as its items are paired.
	struct rk_map heads = {0};
	rk_map_reserve(arena, &heads, taking_part + 1);
	uint32_t *next = rk_arena_ids(arena, num_new), exhausted = num_new;
	for (uint32_t j = num_new; j--;) {
		if (!new[j])
			continue;
		uint32_t *head = rk_map_slot(arena, &heads, new[j]);
		next[j] = *head == RK_NONE ? exhausted : *head;
		*head = ties == RK_TIES_UNPAIRED && *head != RK_NONE ? exhausted : j;
	}
	rk_vec_reserve(arena, &pairs, taking_part);
	bool *contested = rk_arena_array(arena, bool, num_new);
	for (uint32_t i = 0; i < num_old; i++) {
		struct rk_map_entry *head = old[i] ? rk_map_probe(&heads, old[i]) : NULL;
		if (!head || head->value >= exhausted)
			continue;
		uint32_t j = head->value;
		if (ties == RK_TIES_IN_ORDER)
			head->value = next[j];
		if (next[j] == RK_NONE)
			contested[j] = true;
		else
			pairs.data[pairs.len++] = rk_pair(i, j);
		next[j] = RK_NONE;
	}
	uint32_t kept = 0;
	rk_each (pair, &pairs)
		if (!contested[rk_low(*pair)])
			pairs.data[kept++] = *pair;
	pairs.len = kept;
	return pairs;
}
