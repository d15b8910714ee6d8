// Pairs old and new items that have equal keys. Every stage of matching is a series of such passes,
// from the most telling key to the least.
#pragma once

#include "base/vec.h"

enum rk_ties {
	RK_TIES_IN_ORDER, // the first old item with a key gets the first new one, and so on
	RK_TIES_UNPAIRED, // a key pairs only if each side has it once
};

// Items with the key 0 take no part. Returns old and new indices, by old index.
rk_keys rk_pair_equal(struct rk_arena *arena, const uint64_t *old, uint32_t num_old,
		      const uint64_t *new, uint32_t num_new, enum rk_ties ties);
