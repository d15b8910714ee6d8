// A hash map from 64-bit keys to ids. It cannot be iterated, so it never decides an order.
#pragma once

#include "base/arena.h"

struct __attribute__((packed, aligned(4))) rk_map_entry {
	uint64_t key;
	uint32_t value; // RK_NONE marks a free entry
};

// All zeros is an empty map.
struct rk_map {
	struct rk_map_entry *entries;
	uint32_t len, cap;
};

// Makes room for `count` keys in all.
void rk_map_reserve(struct rk_arena *arena, struct rk_map *map, size_t count);

// Where the search for a key starts.
static inline uint32_t rk_map_home(const struct rk_map *map, uint64_t key)
{
	return (uint32_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15U >> 32) & (map->cap - 1);
}

// Says that the key will be looked up soon. The map must have room for some.
static inline void rk_map_prefetch(const struct rk_map *map, uint64_t key)
{
	__builtin_prefetch(&map->entries[rk_map_home(map, key)]);
}

static inline struct rk_map_entry *rk_map_probe(const struct rk_map *map, uint64_t key)
{
	uint32_t mask = map->cap - 1, at = rk_map_home(map, key);
	while (map->entries[at].value != RK_NONE && map->entries[at].key != key)
		at = (at + 1) & mask;
	return &map->entries[at];
}

// The key's value, or RK_NONE.
static inline uint32_t rk_map_get(const struct rk_map *map, uint64_t key)
{
	return map->cap ? rk_map_probe(map, key)->value : RK_NONE;
}

// Where the key's value is kept. A new key's is RK_NONE, and the caller must store another.
static inline uint32_t *rk_map_slot(struct rk_arena *arena, struct rk_map *map, uint64_t key)
{
	if (map->len >= map->cap / 2)
		rk_map_reserve(arena, map, (size_t)map->len + 1);
	struct rk_map_entry *entry = rk_map_probe(map, key);
	if (entry->value == RK_NONE) {
		entry->key = key;
		map->len++;
	}
	return &entry->value;
}

// Stores `value` unless the key has one already, and returns the one that it has now.
static inline uint32_t rk_map_add(struct rk_arena *arena, struct rk_map *map, uint64_t key,
				  uint32_t value)
{
	uint32_t *slot = rk_map_slot(arena, map, key);
	if (*slot == RK_NONE)
		*slot = value;
	return *slot;
}

// Numbers keys from 0 in the order in which they first come.
static inline uint32_t rk_map_number(struct rk_arena *arena, struct rk_map *map, uint64_t key)
{
	return rk_map_add(arena, map, key, map->len);
}

// Adds one to the key's value, where a new key has 0, and returns the sum.
static inline uint32_t rk_map_count(struct rk_arena *arena, struct rk_map *map, uint64_t key)
{
	uint32_t *count = rk_map_slot(arena, map, key);
	return *count = *count == RK_NONE ? 1 : *count + 1;
}
