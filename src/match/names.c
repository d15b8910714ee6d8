#include "match/functions.h"

#include "binary/name.h"
#include "formats/gcc/names.h"
#include "match/pairs.h"
#include "model/notes/program.h"

// How many parts of a unit's label are compared, from its end; see model/notes/program.c.
enum {
	LEAST_UNIT_PARTS = 3,
	MOST_UNIT_PARTS = 10,
};

void rk_match_set_partners(struct rk_match *match, uint32_t old, uint32_t new,
			   enum rk_method method)
{
	match->new_function[old] = new;
	match->old_function[new] = old;
	match->method[old] = (uint8_t)method;
}

// Adds the suffixes of `name` that mean the same in every build.
static uint64_t with_suffixes(uint64_t key, const char *name, struct rk_str stem)
{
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

static uint64_t exact_key(const char *name)
{
	struct rk_str stem = rk_name_stem(name);
	return with_suffixes(rk_str_hash(stem), name, stem);
}

// 0 leaves out a name that is not Rust's.
static uint64_t rust_key(const char *name)
{
	uint64_t rust = rk_name_rust_key(name);
	return rust ? with_suffixes(rust, name, rk_name_stem(name)) : 0;
}

uint64_t rk_match_name_key(const char *name)
{
	uint64_t rust = rust_key(name);
	return rust ? rust : exact_key(name);
}

struct named {
	uint64_t (*key_of)(const char *name);
	const uint32_t *partners;
	rk_keys keys;
	rk_ids functions;
};

static void add_name(struct rk_arena *arena, struct named *side, uint32_t function,
		     const char *name)
{
	uint64_t key = side->partners[function] == RK_NONE ? side->key_of(name) : 0;
	if (!key)
		return;
	rk_push(arena, &side->keys, key);
	rk_push(arena, &side->functions, function);
}

static void pair_by(struct rk_match *match, uint64_t (*key_of)(const char *name))
{
	RK_SCRATCH scratch = {0};
	struct named old = {.key_of = key_of, .partners = match->new_function},
		     new = {.key_of = key_of, .partners = match->old_function};
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		add_name(&scratch, &old, f, match->old->functions[f].name);
	for (uint32_t a = 0; a < match->old->num_aliases; a++)
		add_name(&scratch, &old, match->old->aliases[a].function,
			 match->old->aliases[a].name);
	rk_each (symbol, &match->new->symbols->names)
		if (!symbol->offset)
			add_name(&scratch, &new, symbol->function, symbol->name);
	rk_keys pairs = rk_pair_equal(&scratch, old.keys.data, old.keys.len, new.keys.data,
				      new.keys.len, RK_TIES_UNPAIRED);
	// Identical functions may be folded in one build only. Each old one still has its partner.
	rk_each (pair, &pairs) {
		uint32_t from = old.functions.data[rk_high(*pair)],
			 to = new.functions.data[rk_low(*pair)];
		// Notes name a function that they only call, which is then none of their own.
		if (rk_noted(match->new) &&
		    match->old->functions[from].is_fragment == rk_program_has_body(match->new, to))
			continue;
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

// gcc counts each object apart. So the copies of an inline function, or of a source that is
// compiled twice, are told apart by their objects, whether they ran or not.
static void pair_within_objects(struct rk_match *match, const struct rk_notes *notes)
{
	RK_SCRATCH scratch = {0};
	struct rk_strings keys = {0};
	struct rk_map old = {0};
	rk_each (record, &match->old->counters->records) {
		uint32_t key = rk_strings_add(&scratch, &keys, rk_str(record->unit));
		if (record->function != RK_NONE)
			rk_map_add(&scratch, &old,
				   rk_mix(exact_key(match->old->functions[record->function].name),
					  key),
				   record->function);
	}
	const uint32_t *partners = rk_gcda_pair_units(&scratch, notes, &keys);
	for (uint32_t f = 0; f < notes->functions.len; f++) {
		const struct rk_note_function *function = &notes->functions.data[f];
		uint32_t partner = rk_map_get(
			&old, rk_mix(exact_key(function->symbol), partners[function->unit]));
		if (partner != RK_NONE && match->new_function[partner] == RK_NONE)
			rk_match_set_partners(match, partner, f, RK_BY_NAME);
	}
}

// 0 leaves out a function that has a partner, or no unit.
static uint64_t copy_key(const char *name, const char *unit, uint32_t partner, unsigned parts)
{
	size_t start = strlen(unit);
	while (start && parts)
		parts -= strchr("/#", unit[--start]) != NULL;
	start += !parts;
	return *unit && partner == RK_NONE
		       ? rk_mix(exact_key(name), rk_str_hash(rk_str(unit + start)))
		       : 0;
}

// A compiler's notes have a function once for each object that holds it: an inline function, or all
// of a source that is compiled twice. Only some of the copies ran, and each must meet its own.
static void pair_copies(struct rk_match *match, unsigned parts)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_old = match->old->num_functions, num_new = rk_num_functions(match->new);
	uint64_t *old = rk_arena_array(&scratch, uint64_t, num_old),
		 *new = rk_arena_array(&scratch, uint64_t, num_new);
	for (uint32_t f = 0; f < num_old; f++)
		old[f] = copy_key(match->old->functions[f].name, match->old->functions[f].unit,
				  match->new_function[f], parts);
	for (uint32_t f = 0; f < num_new; f++)
		new[f] = copy_key(rk_program_function(match->new, f)->name,
				  rk_program_function(match->new, f)->unit, match->old_function[f],
				  parts);
	rk_keys pairs = rk_pair_equal(&scratch, old, num_old, new, num_new, RK_TIES_UNPAIRED);
	rk_each (pair, &pairs)
		rk_match_set_partners(match, rk_high(*pair), rk_low(*pair), RK_BY_FILE);
}

void rk_match_names(struct rk_match *match)
{
	const struct rk_noted_program *noted = rk_noted(match->new);
	if (noted && noted->notes.compiler == RK_COMPILER_GCC && match->old->counters)
		pair_within_objects(match, &noted->notes);
	pair_by(match, exact_key);
	for (unsigned parts = LEAST_UNIT_PARTS; rk_noted(match->new) && parts <= MOST_UNIT_PARTS;
	     parts++)
		pair_copies(match, parts);
	// The hashes in Rust's names change with a crate's version, flags and dependencies.
	pair_by(match, rust_key);
}
