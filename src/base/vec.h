// Typed arrays that grow inside an arena, and sorting.
#pragma once

#include "base/arena.h"

// All zeros is an empty vector.
#define RK_VEC(type) \
	struct { \
		type *data; \
		uint32_t len, cap; \
	}

typedef RK_VEC(uint32_t) rk_ids;
typedef RK_VEC(uint64_t) rk_keys;

void *rk_vec_grow(struct rk_arena *arena, const void *data, uint32_t *cap, size_t size);

// Appends the last argument, which may be a compound literal.
#define rk_push(arena, vec, ...) \
	do { \
		__typeof__(*(vec)->data) rk_pushed_ = __VA_ARGS__; \
		if ((vec)->len == (vec)->cap) \
			(vec)->data = rk_vec_grow(arena, (vec)->data, &(vec)->cap, \
						  sizeof(*(vec)->data)); \
		(vec)->data[(vec)->len++] = rk_pushed_; \
	} while (0)

// Gives an empty vector room for `count` elements.
#define rk_vec_reserve(arena, vec, count) \
	((vec)->cap = (count), (vec)->data = rk_arena_take(arena, (vec)->cap, sizeof(*(vec)->data)))

#define rk_last(vec) (&(vec)->data[(vec)->len - 1])

// Visits a pointer to each element. The vector must not grow meanwhile.
#define rk_each(item, vec) \
	for (__typeof__(*(vec)->data) *item = (vec)->data; \
	     item && item < (vec)->data + (vec)->len; item++)

// qsort that takes an empty array with a null pointer.
void rk_sort(void *data, size_t count, size_t size, int (*compare)(const void *, const void *));
#define rk_vec_sort(vec, compare) rk_sort((vec)->data, (vec)->len, sizeof(*(vec)->data), compare)

// How many elements at the start of a sorted vector pass `test`, which calls each one `item`.
#define rk_bisect(item, vec, test) \
	({ \
		uint32_t rk_low_ = 0; \
		for (uint32_t rk_high_ = (vec)->len; rk_low_ < rk_high_;) { \
			uint32_t rk_middle_ = rk_low_ + (rk_high_ - rk_low_) / 2; \
			const __typeof__(*(vec)->data) *item = &(vec)->data[rk_middle_]; \
			if (test) \
				rk_low_ = rk_middle_ + 1; \
			else \
				rk_high_ = rk_middle_; \
		} \
		rk_low_; \
	})

// The hot paths sort and search pairs of ids packed into one key.
static inline uint64_t rk_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline uint32_t rk_high(uint64_t key)
{
	return (uint32_t)(key >> 32);
}

static inline uint32_t rk_low(uint64_t key)
{
	return (uint32_t)key;
}

void rk_keys_sort(uint64_t *keys, uint32_t count);
// Sorts, drops repeats and returns how many keys are left.
uint32_t rk_keys_unique(uint64_t *keys, uint32_t count);
// The index of the first sorted key that is not below `key`, or `count`.
uint32_t rk_keys_lower_bound(const uint64_t *keys, uint32_t count, uint64_t key);
// The index of `key` among sorted keys, or RK_NONE.
uint32_t rk_keys_find(const uint64_t *keys, uint32_t count, uint64_t key);

// Items listed by group: group g holds item[first[g]] up to item[first[g + 1]], ascending.
struct rk_groups {
	uint32_t *first, *item;
};

// Item i's group is the id that lies i * `stride` bytes after `group`. RK_NONE leaves it out.
struct rk_groups rk_group_by(struct rk_arena *arena, const uint32_t *group, size_t stride,
			     uint32_t num_items, uint32_t num_groups);

// Visits a pointer to each item of one group.
#define rk_each_member(id, groups, g) \
	for (const uint32_t *id = (groups)->item + (groups)->first[g]; \
	     id < (groups)->item + (groups)->first[(g) + 1]; id++)

static inline uint32_t rk_group_size(const struct rk_groups *groups, uint32_t g)
{
	return groups->first[g + 1] - groups->first[g];
}

// Moves a finished vector out of a scratch arena.
#define rk_vec_keep(arena, vec) \
	((vec)->data = rk_arena_clone(arena, (vec)->data, (vec)->len), (vec)->cap = (vec)->len)
