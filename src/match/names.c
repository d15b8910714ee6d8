#include "match/functions.h"

#include "binary/name.h"
#include "match/pairs.h"

void rk_match_set_partners(struct rk_match *match, uint32_t old, uint32_t new,
			   enum rk_method method)
{
	match->new_function[old] = new;
	match->old_function[new] = old;
	match->method[old] = (uint8_t)method;
}

uint64_t rk_match_name_key(const char *name)
{
	struct rk_str stem = rk_name_stem(name);
	uint64_t key = rk_str_hash(stem);
	bool numbers_count = true;
	for (const char *at = name + stem.len; *at;) {
		struct rk_str word = {at + 1, strcspn(at + 1, ".")};
		at += word.len + 1;
		if (word.data[0] < '0' || word.data[0] > '9')
			numbers_count = !rk_str_is(word, "lto_priv") && !rk_str_is(word, "llvm") &&
					!rk_str_is(word, "__uniq");
		if (numbers_count)
			key = rk_mix(key, rk_str_hash(word));
	}
	return key;
}

struct named {
	rk_keys keys;
	rk_ids functions;
};

static void add_name(struct rk_arena *arena, struct named *side, uint32_t function,
		     const char *name)
{
	rk_push(arena, &side->keys, rk_match_name_key(name));
	rk_push(arena, &side->functions, function);
}

void rk_match_names(struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	struct named old = {0}, new = {0};
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		add_name(&scratch, &old, f, match->old->functions[f].name);
	for (uint32_t a = 0; a < match->old->num_aliases; a++)
		add_name(&scratch, &old, match->old->aliases[a].function,
			 match->old->aliases[a].name);
	rk_each (symbol, &match->new->symbols.names)
		if (!symbol->offset)
			add_name(&scratch, &new, symbol->function, symbol->name);
	rk_keys pairs = rk_pair_equal(&scratch, old.keys.data, old.keys.len, new.keys.data,
				      new.keys.len, RK_TIES_UNPAIRED);
	// Identical functions may be folded in one build only. Each old one still has its partner.
	rk_each (pair, &pairs) {
		uint32_t from = old.functions.data[rk_high(*pair)],
			 to = new.functions.data[rk_low(*pair)];
		uint32_t rival = match->old_function[to];
		if (match->new_function[from] != RK_NONE) {
			match->old_function[to] = rival == RK_NONE ? from : rival;
			continue;
		}
		rk_match_set_partners(match, from, to, RK_BY_NAME);
		if (rival != RK_NONE &&
		    match->old->functions[rival].weight >= match->old->functions[from].weight)
			match->old_function[to] = rival;
	}
}
