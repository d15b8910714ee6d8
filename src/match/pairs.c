#include "match/pairs.h"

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

void rk_clues_add(struct rk_arena *arena, struct rk_clues *clues, uint64_t key, uint64_t place)
{
	if (key && rk_map_number(arena, &clues->seen, rk_mix(key, place)) == clues->keys.len) {
		rk_push(arena, &clues->keys, key);
		rk_push(arena, &clues->places, place);
	}
}

rk_keys rk_clues_pair(struct rk_arena *arena, const struct rk_clues *old,
		      const struct rk_clues *new)
{
	return rk_pair_equal(arena, old->keys.data, old->keys.len, new->keys.data, new->keys.len,
			     RK_TIES_UNPAIRED);
}

static int compare_offers(const void *left, const void *right)
{
	const struct rk_offer *a = left, *b = right;
	if (a->score > b->score || a->score < b->score)
		return RK_COMPARE(b->score, a->score);
	return RK_COMPARE(rk_pair(a->old, a->new), rk_pair(b->old, b->new));
}

void rk_offers_settle(rk_offers *offers)
{
	RK_SCRATCH scratch = {0};
	struct rk_map old = {0}, new = {0};
	rk_vec_sort(offers, compare_offers);
	rk_each (offer, offers) {
		if (rk_map_get(&old, offer->old) != RK_NONE ||
		    rk_map_get(&new, offer->new) != RK_NONE)
			continue;
		rk_map_number(&scratch, &new, offer->new);
		offers->data[rk_map_number(&scratch, &old, offer->old)] = *offer;
	}
	offers->len = old.len;
}
