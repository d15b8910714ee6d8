#include "yield/origins.h"

#include <string.h>

enum {
	DEEPEST_FIELD = 4,	   // pointers in a row that are told apart
	LARGEST_EXACT = 1LL << 30, // stride or factor, so that products cannot overflow
};

#define LARGEST_OFFSET (1LL << 32)

static void include(struct rk_origin_set *set, uint32_t origin)
{
	if (origin != RK_FROM_NOWHERE)
		set->words[origin / 64] |= 1ULL << origin % 64;
}

static bool is_same(const struct rk_value_guess *a, const struct rk_value_guess *b)
{
	return a->exact == b->exact && a->base == b->base && a->stride == b->stride &&
	       a->offset == b->offset && !memcmp(&a->origins, &b->origins, sizeof(a->origins));
}

static rk_guess_id intern(struct rk_guesses *g, const struct rk_value_guess *guess)
{
	uint64_t hash = rk_mix(rk_mix(rk_pair(guess->exact, guess->base), (uint64_t)guess->stride),
			       (uint64_t)guess->offset);
	for (uint32_t w = 0; !guess->exact && w < RK_LENGTH(guess->origins.words); w++)
		hash = rk_mix(hash, guess->origins.words[w]);
	for (;; hash++) {
		rk_guess_id id = rk_map_add(g->arena, &g->by_hash, hash, g->all.len);
		if (id == g->all.len)
			rk_push(g->arena, &g->all, *guess);
		if (is_same(&g->all.data[id], guess))
			return id;
	}
}

static rk_guess_id vague(struct rk_guesses *g, struct rk_origin_set origins)
{
	return intern(g, &(struct rk_value_guess){.origins = origins});
}

// `offset` is no larger than LARGEST_OFFSET.
static uint32_t origin_of(struct rk_guesses *g, enum rk_origin_kind kind, uint32_t parent,
			  int64_t offset)
{
	uint64_t key = (uint64_t)offset << 24 | parent << 8 | kind;
	uint32_t id = rk_map_get(&g->origin_at, key);
	if (id != RK_NONE || g->origins.len == RK_MOST_ORIGINS)
		return id == RK_NONE ? RK_FROM_ANYWHERE : id;
	rk_push(g->arena, &g->origins,
		(struct rk_pointer_origin){kind, parent, g->origins.data[parent].depth + 1,
					   offset});
	return rk_map_add(g->arena, &g->origin_at, key, g->origins.len - 1);
}

void rk_guesses_init(struct rk_arena *arena, bool addresses_are_certain, struct rk_guesses *out)
{
	*out = (struct rk_guesses){.arena = arena, .addresses_are_certain = addresses_are_certain};
	for (enum rk_origin_kind kind = 0; kind < RK_FROM_LOCAL; kind++)
		rk_push(arena, &out->origins, (struct rk_pointer_origin){.kind = kind});
	vague(out, (struct rk_origin_set){0});
}

rk_guess_id rk_guess_exact(struct rk_guesses *g, uint32_t base, int64_t stride, int64_t offset)
{
	struct rk_value_guess guess = {true, base, stride, offset, {{0}}};
	if (stride < -LARGEST_EXACT || stride > LARGEST_EXACT || offset < -LARGEST_OFFSET ||
	    offset > LARGEST_OFFSET || base == RK_FROM_ANYWHERE) {
		guess = (struct rk_value_guess){0};
		base = base == RK_FROM_IMAGE || base == RK_FROM_STACK ? RK_FROM_ANYWHERE : base;
	}
	include(&guess.origins, base);
	return intern(g, &guess);
}

uint32_t rk_guess_origin(const struct rk_guesses *g, rk_guess_id a, uint32_t from)
{
	for (; from < g->origins.len; from = (from | 63) + 1) {
		uint64_t rest = g->all.data[a].origins.words[from / 64] >> from % 64;
		if (rest)
			return from + (uint32_t)__builtin_ctzll(rest);
	}
	return RK_NONE;
}

static struct rk_origin_set blurred(struct rk_guesses *g, rk_guess_id a)
{
	const struct rk_value_guess *guess = &g->all.data[a];
	if (guess->base != RK_FROM_STACK && guess->base != RK_FROM_IMAGE)
		return guess->origins;
	struct rk_origin_set set = {0};
	include(&set, origin_of(g, guess->base == RK_FROM_STACK ? RK_FROM_LOCAL : RK_FROM_GLOBAL,
				RK_FROM_NOWHERE, guess->offset));
	return set;
}

rk_guess_id rk_guess_blur(struct rk_guesses *g, rk_guess_id a)
{
	return g->all.data[a].exact ? vague(g, blurred(g, a)) : a;
}

rk_guess_id rk_guess_join(struct rk_guesses *g, rk_guess_id a, rk_guess_id b)
{
	if (a == b)
		return a;
	struct rk_origin_set set = blurred(g, a), other = blurred(g, b);
	for (uint32_t w = 0; w < RK_LENGTH(set.words); w++)
		set.words[w] |= other.words[w];
	return vague(g, set);
}

// A word that was loaded may as well be an index, but these are pointers for certain.
static bool is_certain(const struct rk_guesses *g, uint32_t origin)
{
	enum rk_origin_kind kind = g->origins.data[origin].kind;
	return rk_origin_is_private(g, origin) || kind == RK_FROM_THREAD ||
	       (g->addresses_are_certain && (kind == RK_FROM_IMAGE || kind == RK_FROM_GLOBAL));
}

// Whether `b` can only be an index into `a`.
static bool is_indexed_by(const struct rk_guesses *g, rk_guess_id a, rk_guess_id b)
{
	rk_each_origin (o, g, a)
		if (!is_certain(g, o))
			return false;
	rk_each_origin (o, g, b)
		if (is_certain(g, o) || o == RK_FROM_DIFFERENCE)
			return false;
	return rk_guess_origin(g, a, 0) != RK_NONE;
}

rk_guess_id rk_guess_add(struct rk_guesses *g, rk_guess_id a, rk_guess_id b)
{
	const struct rk_value_guess *x = &g->all.data[a], *y = &g->all.data[b];
	if (x->exact && y->exact && !(x->base && y->base))
		return rk_guess_exact(g, x->base | y->base, x->stride + y->stride,
				      x->offset + y->offset);
	if (is_indexed_by(g, a, b))
		return rk_guess_blur(g, a);
	return rk_guess_blur(g, is_indexed_by(g, b, a) ? b : rk_guess_join(g, a, b));
}

rk_guess_id rk_guess_multiply(struct rk_guesses *g, rk_guess_id a, int64_t factor)
{
	const struct rk_value_guess *x = &g->all.data[a];
	if (factor == 1)
		return a;
	if (!x->exact || x->base || factor < -LARGEST_EXACT || factor > LARGEST_EXACT)
		return 0;
	return rk_guess_exact(g, RK_FROM_NOWHERE, x->stride * factor, x->offset * factor);
}

rk_guess_id rk_guess_negate(struct rk_guesses *g, rk_guess_id a)
{
	if (rk_guess_origin(g, a, 0) == RK_NONE)
		return rk_guess_multiply(g, a, -1);
	struct rk_origin_set set = {0};
	include(&set, RK_FROM_DIFFERENCE);
	return vague(g, set);
}

rk_guess_id rk_guess_load(struct rk_guesses *g, rk_guess_id address, bool one_word)
{
	struct rk_value_guess at = g->all.data[address];
	if (one_word && at.exact && !at.stride && at.base && !rk_origin_is_private(g, at.base) &&
	    g->origins.data[at.base].depth < DEEPEST_FIELD)
		return rk_guess_exact(g, origin_of(g, RK_FROM_FIELD, at.base, at.offset), 0, 0);
	struct rk_origin_set set = {0};
	bool known = false;
	rk_guess_id within = rk_guess_blur(g, address);
	rk_each_origin (o, g, within) {
		if (o == RK_FROM_DIFFERENCE)
			continue;
		known = true;
		if (o == RK_FROM_ANYWHERE || g->origins.data[o].kind == RK_FROM_REACH)
			include(&set, o);
		else if (!rk_origin_is_private(g, o))
			include(&set, origin_of(g, RK_FROM_REACH, o, 0));
	}
	if (!known)
		include(&set, RK_FROM_ANYWHERE);
	return vague(g, set);
}
