#include "base/vec.h"

#include <stdlib.h>
#include <string.h>

enum {
	SHORT_RUN = 48
};

void *rk_vec_grow(struct rk_arena *arena, const void *data, uint32_t *cap, size_t size)
{
	if (*cap > UINT32_MAX / 2)
		return rk_must(NULL);
	uint32_t used = *cap;
	*cap = used ? used * 2 : 8;
	void *grown = rk_arena_take(arena, *cap, size);
	return used ? memcpy(grown, data, used * size) : grown;
}

void rk_sort(void *data, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(data, count, size, compare);
}

static void insertion_sort(uint64_t *keys, uint32_t count)
{
	for (uint32_t i = 1; i < count; i++) {
		uint64_t key = keys[i];
		uint32_t j = i;
		for (; j && keys[j - 1] > key; j--)
			keys[j] = keys[j - 1];
		keys[j] = key;
	}
}

// A radix sort over only the bytes in which keys differ.
void rk_keys_sort(uint64_t *keys, uint32_t count)
{
	if (count <= SHORT_RUN) {
		insertion_sort(keys, count);
		return;
	}
	uint64_t varying = 0;
	for (uint32_t i = 1; i < count; i++)
		varying |= keys[i] ^ keys[0];
	uint64_t *spare = rk_must(malloc(count * sizeof(*keys))), *from = keys, *to = spare;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		if (!(varying >> shift & 0xff))
			continue;
		uint32_t next[257] = {0};
		for (uint32_t i = 0; i < count; i++)
			next[(from[i] >> shift & 0xff) + 1]++;
		for (unsigned digit = 0; digit < 256; digit++)
			next[digit + 1] += next[digit];
		for (uint32_t i = 0; i < count; i++)
			to[next[from[i] >> shift & 0xff]++] = from[i];
		uint64_t *sorted = to;
		to = from;
		from = sorted;
	}
	if (from != keys)
		memcpy(keys, from, count * sizeof(*keys));
	free(spare);
}

uint32_t rk_keys_unique(uint64_t *keys, uint32_t count)
{
	rk_keys_sort(keys, count);
	uint32_t kept = 0;
	for (uint32_t i = 0; i < count; i++)
		if (!kept || keys[kept - 1] != keys[i])
			keys[kept++] = keys[i];
	return kept;
}

uint32_t rk_keys_lower_bound(const uint64_t *keys, uint32_t count, uint64_t key)
{
	uint32_t low = 0;
	while (count) {
		uint32_t half = count / 2;
		bool above = keys[low + half] < key;
		low = above ? low + half + 1 : low;
		count = above ? count - half - 1 : half;
	}
	return low;
}

uint32_t rk_keys_find(const uint64_t *keys, uint32_t count, uint64_t key)
{
	uint32_t at = rk_keys_lower_bound(keys, count, key);
	return at < count && keys[at] == key ? at : RK_NONE;
}

static uint32_t group_of(const uint32_t *group, size_t stride, uint32_t item)
{
	return group[item * (stride / sizeof(*group))];
}

struct rk_groups rk_group_by(struct rk_arena *arena, const uint32_t *group, size_t stride,
			     uint32_t num_items, uint32_t num_groups)
{
	// Counting two places ahead lets the fill advance each start into place.
	uint32_t *first = rk_arena_array(arena, uint32_t, (size_t)num_groups + 2);
	for (uint32_t i = 0; i < num_items; i++)
		if (group_of(group, stride, i) != RK_NONE)
			first[group_of(group, stride, i) + 2]++;
	for (uint32_t g = 0; g < num_groups; g++)
		first[g + 2] += first[g + 1];
	uint32_t *item = rk_arena_array(arena, uint32_t, first[num_groups + 1]);
	for (uint32_t i = 0; i < num_items; i++)
		if (group_of(group, stride, i) != RK_NONE)
			item[first[group_of(group, stride, i) + 1]++] = i;
	return (struct rk_groups){first, item};
}
