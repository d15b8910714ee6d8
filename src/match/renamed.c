// Finds partners for functions whose names changed. Each method sorts the unpaired functions into
// buckets by what it requires to be equal, scores the pairs in a bucket by the parts of their names
// and by their code, and takes the best first. The less a method requires of the name, the more
// alike the code must be. Taking pairs out brings others into reach, so the methods are repeated.
#include "base/tuned.h"
#include "match/functions.h"
#include "match/pairs.h"

#include "base/file.h"
#include "binary/name.h"

struct suspect {
	uint32_t function;
	bool is_old;
	bool known_stem; // of a new one: the old build has its name, with some suffix
	const char *name, *unit;
	struct rk_name_parts parts;
	uint64_t declared; // in new terms; the line is 0 if only the file is known
	uint32_t instance; // see rk_program_instance
	uint64_t family;   // if its name holds an ordinal, else 0
	uint64_t bucket, size;
	rk_keys code, lines; // sorted fingerprints; lines in new terms
	bool wanted, described;
};

struct search {
	struct rk_match *match;
	struct rk_arena *arena;
	RK_VEC(struct suspect) suspects;
	rk_offers offers; // of suspects; the score is negative if the pair is too poor
	enum rk_method method;
};

static const double least_likeness[] = {
	[RK_BY_FILE] = LEAST_BY_FILE,
	[RK_BY_CLONE] = LEAST_BY_CLONE,
	[RK_BY_SIGNATURE] = LEAST_BY_SIGNATURE,
	[RK_BY_LINES] = LEAST_BY_LINES,
	[RK_BY_BASE_NAME] = LEAST_BY_BASE_NAME,
	[RK_BY_CODE] = LEAST_BY_CODE,
	[RK_BY_SIMILAR_NAME] = LEAST_BY_SIMILAR_NAME,
};

static uint64_t old_declaration(const struct rk_match *match, const struct rk_body *body)
{
	uint64_t line = rk_position_line(&body->scopes[0].declared),
		 partner = rk_line_partner(&match->lines.old, line);
	if (partner || !line || match->lines.new_file[rk_high(line)] == RK_NONE)
		return partner;
	return rk_pair(match->lines.new_file[rk_high(line)], 0);
}

static void list_suspects(struct search *s, const struct rk_newcomers *newcomers)
{
	const struct rk_match *match = s->match;
	struct rk_map stems = {0};
	for (uint32_t f = 0; f < match->old->num_functions; f++) {
		const struct rk_old_function *old = &match->old->functions[f];
		if (match->new_function[f] == RK_NONE || strchr(old->name, '.'))
			rk_map_number(s->arena, &stems, rk_str_hash(rk_name_stem(old->name)));
		if (old->body && !old->is_fragment && match->new_function[f] == RK_NONE)
			rk_push(s->arena, &s->suspects,
				(struct suspect){.function = f,
						 .is_old = true,
						 .name = old->name,
						 .unit = old->unit,
						 .size = old->size,
						 .instance = old->instance,
						 .declared = old_declaration(match, old->body)});
	}
	for (uint32_t k = 0; s->suspects.len && k < newcomers->functions.len; k++) {
		uint32_t f = newcomers->functions.data[k];
		const struct rk_function *new = rk_program_function(match->new, f);
		uint64_t stem = rk_str_hash(rk_name_stem(new->name));
		rk_push(s->arena, &s->suspects,
			(struct suspect){.function = f,
					 .name = new->name,
					 .unit = new->unit,
					 .size = new->size,
					 .instance = rk_program_instance(match->new, f),
					 .known_stem = rk_map_get(&stems, stem) != RK_NONE,
					 .declared = rk_position_line(&newcomers->declared[k])});
	}
}

static void split_name(void *context, struct rk_worker *worker, uint32_t item)
{
	struct suspect *suspect = &((struct search *)context)->suspects.data[item];
	suspect->parts = rk_name_split(&worker->arena, suspect->name);
	suspect->family = rk_name_has_ordinal(suspect->name) ? rk_name_family(suspect->name) : 0;
}

static void describe(void *context, struct rk_worker *worker, uint32_t item)
{
	struct search *s = context;
	struct suspect *suspect = &s->suspects.data[item];
	const struct rk_body *body = suspect->is_old
					     ? s->match->old->functions[suspect->function].body
					     : s->match->new->bodies[suspect->function];
	if (!suspect->wanted || suspect->described || !body)
		return;
	suspect->described = true;
	RK_SCRATCH scratch = {0};
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (insn->kind == RK_INSN_NOP || insn->kind == RK_INSN_SHUFFLE)
			continue;
		rk_push(&scratch, &suspect->code,
			rk_pair(rk_match_op(s->match, !suspect->is_old, insn), insn->detail));
		uint64_t line = insn->scope ? 0 : rk_position_line(&insn->position);
		if (line)
			rk_push(&scratch, &suspect->lines,
				suspect->is_old ? rk_line_partner(&s->match->lines.old, line)
						: line);
	}
	rk_keys_sort(suspect->code.data, suspect->code.len);
	rk_keys_sort(suspect->lines.data, suspect->lines.len);
	rk_vec_keep(&worker->arena, &suspect->code);
	rk_vec_keep(&worker->arena, &suspect->lines);
}

// Dice's coefficient, with a little added below so that two tiny functions prove less.
static double shared_part(const rk_keys *a, const rk_keys *b)
{
	uint32_t shared = 0;
	for (uint32_t i = 0, j = 0; i < a->len && j < b->len;) {
		uint64_t x = a->data[i], y = b->data[j];
		shared += x == y;
		i += x <= y;
		j += y <= x;
	}
	return 2.0 * shared / (a->len + b->len + 1);
}

static bool same_file(const struct suspect *old, const struct suspect *new)
{
	if (old->declared && new->declared)
		return rk_high(old->declared) == rk_high(new->declared);
	return *old->unit && rk_str_equal(rk_name_stem(rk_path_base(old->unit)),
					  rk_name_stem(rk_path_base(new->unit)));
}

static void score(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct search *s = context;
	struct rk_offer *offer = &s->offers.data[item];
	const struct suspect *old = &s->suspects.data[offer->old],
			     *new = &s->suspects.data[offer->new];
	double code = shared_part(&old->code, &new->code),
	       lines = shared_part(&old->lines, &new->lines);
	offer->score = -1;
	// Siblings have had their turn; see ordinals.c.
	if (old->family && old->family == new->family &&
	    !s->match->options.disabled[RK_STAGE_RENAMES])
		return;
	if (RK_MAX(code, lines) < least_likeness[s->method] &&
	    !(s->method <= RK_BY_CLONE && same_file(old, new)))
		return;
	enum rk_metric metric = s->match->options.metric;
	double base = rk_similarity(metric, old->parts.base, new->parts.base);
	if (s->method == RK_BY_SIMILAR_NAME && base + RK_MAX(code, lines) < 1)
		return;
	offer->score = 2 * (code + lines) +
		       2 * rk_similarity(metric, old->parts.space, new->parts.space) + 2 * base +
		       rk_similarity(metric, old->parts.parameters, new->parts.parameters) +
		       0.5 * rk_similarity(metric, old->parts.suffix, new->parts.suffix) +
		       2 * same_file(old, new) + (old->declared == new->declared);
}

// 0 keeps the suspect out of this method.
static uint64_t bucket_of(const struct search *s, const struct suspect *suspect)
{
	if ((suspect->is_old ? s->match->new_function
			     : s->match->old_function)[suspect->function] != RK_NONE)
		return 0;
	if (suspect->known_stem && s->method > RK_BY_CLONE)
		return 0;
	// Instances of one class template are alike without being related. Their callers find them.
	if (s->method >= RK_BY_BASE_NAME && suspect->parts.space.len &&
	    memchr(suspect->parts.space.data, '<', suspect->parts.space.len))
		return 0;
	switch (s->method) {
	case RK_BY_FILE:
		return rk_mix(rk_match_name_key(suspect->name), suspect->instance);
	case RK_BY_CLONE:
		return rk_str_hash(rk_name_stem(suspect->name));
	case RK_BY_SIGNATURE:
		return rk_mix(rk_str_hash(suspect->parts.space), rk_str_hash(suspect->parts.base));
	case RK_BY_LINES:
		return rk_low(suspect->declared) ? suspect->declared : 0;
	case RK_BY_BASE_NAME:
		return rk_str_hash(suspect->parts.base);
	case RK_BY_CODE:
		// Only the size is known before decoding. The same code nearly always has the same.
		return suspect->size;
	default:
		return suspect->declared ? rk_high(suspect->declared) + 2 : 1;
	}
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *a = *(struct suspect *const *)left,
			     *b = *(struct suspect *const *)right;
	if (a->bucket != b->bucket)
		return RK_COMPARE(a->bucket, b->bucket);
	int order = strcmp(a->name, b->name);
	return order ? order : RK_COMPARE(a, b);
}

static void make_offers(struct search *s)
{
	RK_SCRATCH scratch = {0};
	RK_VEC(struct suspect *) sorted = {0}, new = {0};
	rk_each (suspect, &s->suspects)
		if ((suspect->bucket = bucket_of(s, suspect)))
			rk_push(&scratch, &sorted, suspect);
	rk_vec_sort(&sorted, compare_suspects);
	rk_each (suspect, &sorted)
		if (!(*suspect)->is_old)
			rk_push(&scratch, &new, *suspect);
	const struct suspect *all = s->suspects.data;
	uint32_t passed = 0;
	s->offers.len = 0;
	rk_each (suspect, &sorted) {
		passed += !(*suspect)->is_old;
		for (uint32_t k = passed > NAME_WINDOW ? passed - NAME_WINDOW : 0;
		     (*suspect)->is_old && k < RK_MIN(new.len, passed + NAME_WINDOW); k++) {
			if (new.data[k]->bucket == (*suspect)->bucket) {
				(*suspect)->wanted = new.data[k]->wanted = true;
				rk_push(s->arena, &s->offers,
					(struct rk_offer){(uint32_t)(*suspect - all),
							  (uint32_t)(new.data[k] - all), 0});
			}
		}
	}
}

static struct rk_error *apply_method(struct search *s, bool *found)
{
	struct rk_match *match = s->match;
	make_offers(s);
	rk_ids wanted = {0};
	rk_each (suspect, &s->suspects)
		if (suspect->wanted && !suspect->described && !suspect->is_old)
			rk_push(s->arena, &wanted, suspect->function);
	RK_TRY(rk_program_load(match->new, wanted.data, wanted.len));
	rk_pool_run(match->new->pool, "matching functions", s->suspects.len, describe, s);
	rk_pool_run(match->new->pool, "matching functions", s->offers.len, score, s);
	rk_offers_settle(&s->offers);
	rk_each (offer, &s->offers) {
		if (offer->score < 0)
			break;
		rk_match_set_partners(match, s->suspects.data[offer->old].function,
				      s->suspects.data[offer->new].function, s->method);
		*found = true;
	}
	return NULL;
}

struct rk_error *rk_match_renamed(struct rk_match *match, const struct rk_newcomers *newcomers)
{
	RK_SCRATCH scratch = {0};
	struct search s = {.match = match, .arena = &scratch};
	list_suspects(&s, newcomers);
	rk_pool_run(match->new->pool, "demangling", s.suspects.len, split_name, &s);
	enum rk_method last =
		match->options.disabled[RK_STAGE_RENAMES] ? RK_BY_FILE : RK_BY_SIMILAR_NAME;
	bool found = true;
	for (unsigned round = 0; found && round < RENAMING_ROUNDS; round++) {
		found = false;
		for (s.method = RK_BY_FILE; s.method <= last; s.method++)
			RK_TRY(apply_method(&s, &found));
	}
	return NULL;
}
