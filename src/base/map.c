#include "base/map.h"

void rk_map_reserve(struct rk_arena *arena, struct rk_map *map, size_t count)
{
	if (count > UINT32_MAX / 4)
		rk_must(NULL);
	struct rk_map grown = {.len = map->len, .cap = 16};
	while (grown.cap / 2 < count)
		grown.cap *= 2;
	if (grown.cap <= map->cap)
		return;
	size_t words = sizeof(struct rk_map_entry) / sizeof(uint32_t);
	grown.entries = (struct rk_map_entry *)rk_arena_ids(arena, grown.cap * words);
	for (uint32_t i = 0; i < map->cap; i++)
		if (map->entries[i].value != RK_NONE)
			*rk_map_probe(&grown, map->entries[i].key) = map->entries[i];
	*map = grown;
}
