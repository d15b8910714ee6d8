// Pairs old and new items that have equal keys. Every stage of matching is a series of such passes,
// from the most telling key to the least.
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum rk_ties {
	RK_TIES_IN_ORDER, // the first old item with a key gets the first new one, and so on
	RK_TIES_UNPAIRED, // a key pairs only if each side has it once
};

// Items with the key 0 take no part. Returns old and new indices, by old index.
rk_keys rk_pair_equal(struct rk_arena *arena, const uint64_t *old, uint32_t num_old,
		      const uint64_t *new, uint32_t num_new, enum rk_ties ties);

// What code has in common across builds, each with the place where it is, such as a line. All zeros
// is empty.
struct rk_clues {
	rk_keys keys, places;
	struct rk_map seen;
};

// Ignores the key 0, and a key that the place has already.
void rk_clues_add(struct rk_arena *arena, struct rk_clues *clues, uint64_t key, uint64_t place);
// The old and new indices of the clues that point to one place on each side.
rk_keys rk_clues_pair(struct rk_arena *arena, const struct rk_clues *old,
		      const struct rk_clues *new);

// A pair that could be made.
struct rk_offer {
	uint32_t old, new;
	double score;
};

typedef RK_VEC(struct rk_offer) rk_offers;

// Takes the best offers first, and keeps only those whose two items were still free.
void rk_offers_settle(rk_offers *offers);
