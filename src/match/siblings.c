// A lambda is added above two others:
//
//	old #1: line 7, "add"		new #1: a new line, "call puts"
//	old #2: line 9, "xor"		new #2: old line 7, "add"
//					new #3: old line 9, "xor"
//
// All five also hold the lines and code of the wrapper that inlined them. So a trait weighs less
// the more siblings have it, and likeness is the weight that two of them share. Pairs are taken
// best first, with a small bonus for an equal name.
#include "match/siblings.h"

#include "base/tuned.h"
#include "match/pairs.h"

struct trait {
	uint32_t holders[2];
	uint32_t new[MAX_TRAIT_HOLDERS];
};

struct search {
	struct rk_arena *arena;
	const rk_sibling_list *side[2];
	struct rk_map ids;
	RK_VEC(struct trait) traits;
	double *mass[2]; // [sibling] the weight of its traits
	rk_offers offers;
};

void rk_sibling_add_line(struct rk_arena *arena, struct rk_sibling *sibling, uint64_t new_line)
{
	sibling->lines++;
	sibling->unpaired_lines += !new_line;
	if (new_line)
		rk_push(arena, &sibling->traits, new_line);
}

// Whether the old one's code is gone and the new one's is older code, so only a name joins them.
static bool are_strangers(const struct rk_sibling *old, const struct rk_sibling *new)
{
	return old->unpaired_lines && new->lines && !new->unpaired_lines;
}

static struct trait *find_trait(struct search *s, const struct rk_sibling *sibling, uint64_t key)
{
	uint32_t id = rk_map_number(s->arena, &s->ids, rk_mix(sibling->family, key));
	if (id == s->traits.len)
		rk_push(s->arena, &s->traits, (struct trait){0});
	return &s->traits.data[id];
}

static double weight_of(struct search *s, const struct rk_sibling *sibling, uint64_t key)
{
	const struct trait *trait = find_trait(s, sibling, key);
	double holders = RK_MAX(trait->holders[0], trait->holders[1]);
	return 1 / (holders * holders);
}

static void weigh_traits(struct search *s)
{
	for (int is_new = 0; is_new < 2; is_new++) {
		rk_each (sibling, s->side[is_new]) {
			rk_each (key, &sibling->traits) {
				struct trait *trait = find_trait(s, sibling, *key);
				if (is_new && trait->holders[1] < MAX_TRAIT_HOLDERS)
					trait->new[trait->holders[1]] =
						(uint32_t)(sibling - s->side[1]->data);
				trait->holders[is_new]++;
			}
		}
	}
	for (int is_new = 0; is_new < 2; is_new++) {
		s->mass[is_new] = rk_arena_array(s->arena, double, s->side[is_new]->len);
		rk_each (sibling, s->side[is_new])
			rk_each (key, &sibling->traits)
				s->mass[is_new][sibling - s->side[is_new]->data] +=
					weight_of(s, sibling, *key);
	}
}

static void make_offer(struct search *s, uint32_t old, uint32_t new)
{
	const struct rk_sibling *a = &s->side[0]->data[old], *b = &s->side[1]->data[new];
	double shared = 0;
	for (uint32_t i = 0, j = 0; i < a->traits.len && j < b->traits.len;) {
		uint64_t x = a->traits.data[i], y = b->traits.data[j];
		shared += x == y ? weight_of(s, a, x) : 0;
		i += x <= y;
		j += y <= x;
	}
	double likeness = shared > 0 ? 2 * shared / (s->mass[0][old] + s->mass[1][new]) : 0;
	if (a->name == b->name && !are_strangers(a, b))
		rk_push(s->arena, &s->offers,
			(struct rk_offer){old, new, likeness + SAME_NAME_BONUS});
	else if (likeness >= LEAST_SIBLING_LIKENESS)
		rk_push(s->arena, &s->offers, (struct rk_offer){old, new, likeness});
}

// The rarest traits propose first. `offered` holds the last old sibling that each new one met.
static void offer_by_traits(struct search *s, uint32_t old, uint32_t *offered)
{
	const struct rk_sibling *sibling = &s->side[0]->data[old];
	uint32_t made = 0;
	for (uint32_t most = 1; most <= MAX_TRAIT_HOLDERS; most *= 4) {
		rk_each (key, &sibling->traits) {
			struct trait trait = *find_trait(s, sibling, *key);
			for (uint32_t h = 0; trait.holders[1] <= most && h < trait.holders[1];
			     h++) {
				if (offered[trait.new[h]] == old || made == MAX_SIBLING_OFFERS)
					continue;
				offered[trait.new[h]] = old;
				made++;
				make_offer(s, old, trait.new[h]);
			}
		}
	}
}

static void offer_by_names(struct search *s)
{
	uint64_t *names[2];
	for (int is_new = 0; is_new < 2; is_new++) {
		names[is_new] = rk_arena_array(s->arena, uint64_t, s->side[is_new]->len);
		rk_each (sibling, s->side[is_new])
			names[is_new][sibling - s->side[is_new]->data] =
				rk_mix(sibling->family, sibling->name);
	}
	rk_keys pairs = rk_pair_equal(s->arena, names[0], s->side[0]->len, names[1],
				      s->side[1]->len, RK_TIES_UNPAIRED);
	rk_each (pair, &pairs)
		make_offer(s, rk_high(*pair), rk_low(*pair));
}

uint32_t *rk_pair_siblings(struct rk_arena *arena, const rk_sibling_list *old,
			   const rk_sibling_list *new)
{
	RK_SCRATCH scratch = {0};
	struct search s = {.arena = &scratch, .side = {old, new}};
	weigh_traits(&s);
	uint32_t *offered = rk_arena_ids(&scratch, new->len);
	for (uint32_t i = 0; i < old->len; i++)
		offer_by_traits(&s, i, offered);
	offer_by_names(&s);
	rk_offers_settle(&s.offers);
	uint32_t *partner = rk_arena_ids(arena, old->len);
	rk_each (offer, &s.offers)
		partner[offer->old] = offer->new;
	return partner;
}
