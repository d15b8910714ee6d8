// Compilers number what has no name: lambdas, closures, anonymous types. One more of them renumbers
// the rest, and with them every template instance and thunk that was made for one. Such a name is
// therefore only a first guess. A family of siblings keeps the partners that its names gave if each
// that ran has the very traits of its partner. Otherwise its members pair again, by their traits.
#include "base/tuned.h"
#include "match/functions.h"

#include "binary/name.h"
#include "match/pairs.h"
#include "match/siblings.h"

// One build's members of the families in question.
struct members {
	const struct rk_match *match;
	bool is_new;
	rk_ids functions;
	rk_sibling_list siblings;
	rk_ids *sources; // [member] the functions that it takes traits from, itself first
};

static const char *name_of(const struct members *m, uint32_t f)
{
	return m->is_new ? rk_program_function(m->match->new, f)->name
			 : m->match->old->functions[f].name;
}

static const struct rk_body *body_of(const struct members *m, uint32_t f)
{
	return m->is_new ? m->match->new->bodies[f] : m->match->old->functions[f].body;
}

// A legacy Rust symbol hides its type arguments in a hash, so the code must tell of any closure.
static bool is_numbered(const struct members *old, uint32_t f)
{
	const struct rk_body *body = body_of(old, f);
	if (!body || rk_name_has_ordinal(name_of(old, f)))
		return body;
	if (!rk_name_is_legacy_rust(name_of(old, f)))
		return false;
	for (uint32_t s = 1; s < body->num_scopes; s++)
		if (rk_name_has_ordinal(body->scopes[s].name))
			return true;
	for (uint32_t i = 0; i < body->num_insns; i++)
		if (body->insns[i].callee != RK_NONE &&
		    rk_name_has_ordinal(name_of(old, body->insns[i].callee)))
			return true;
	return false;
}

static void add_member(struct rk_arena *arena, struct members *m, uint32_t f, uint64_t family)
{
	rk_push(arena, &m->functions, f);
	rk_push(arena, &m->siblings, (struct rk_sibling){.family = family});
}

static void add_callees(struct rk_arena *arena, const struct members *m, rk_ids *sources,
			uint32_t caller)
{
	const struct rk_body *body = body_of(m, caller);
	for (uint32_t i = 0; body && i < body->num_insns && sources->len <= MAX_TRAIT_CALLEES;
	     i++) {
		uint32_t callee = body->insns[i].callee;
		bool known = callee == RK_NONE;
		rk_each (source, sources)
			known |= *source == callee;
		if (!known && rk_name_has_ordinal(name_of(m, callee)))
			rk_push(arena, sources, callee);
	}
}

// Step k loads each member's source number k, whose callees are further sources.
static struct rk_error *find_sources(struct rk_arena *arena, struct members *m)
{
	m->sources = rk_arena_array(arena, rk_ids, m->functions.len);
	for (uint32_t i = 0; i < m->functions.len; i++)
		rk_push(arena, &m->sources[i], m->functions.data[i]);
	for (uint32_t k = 0; k <= MAX_TRAIT_CALLEES; k++) {
		rk_ids wanted = {0};
		for (uint32_t i = 0; m->is_new && i < m->functions.len; i++)
			if (k < m->sources[i].len)
				rk_push(arena, &wanted, m->sources[i].data[k]);
		RK_TRY(rk_program_load(m->match->new, wanted.data, wanted.len));
		for (uint32_t i = 0; i < m->functions.len; i++)
			if (k < m->sources[i].len)
				add_callees(arena, m, &m->sources[i], m->sources[i].data[k]);
	}
	return NULL;
}

static void add_traits(struct rk_arena *arena, const struct members *m, const struct rk_body *body,
		       struct rk_sibling *sibling)
{
	const struct rk_line_side *side = m->is_new ? &m->match->lines.new : &m->match->lines.old;
	rk_keys lines = rk_body_lines(arena, body);
	rk_each (line, &lines) {
		uint64_t partner = rk_line_partner(side, *line);
		if (rk_line_has_text(side, *line))
			rk_sibling_add_line(arena, sibling, m->is_new && partner ? *line : partner);
	}
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (insn->kind == RK_INSN_NOP || insn->kind == RK_INSN_SHUFFLE)
			continue;
		rk_push(arena, &sibling->traits,
			rk_mix(1, rk_pair(rk_match_op(m->match, m->is_new, insn), insn->detail)));
		// Without text, a line is known by its distance from the declaration.
		uint64_t line = rk_position_line(&insn->position);
		if (line && !rk_line_has_text(side, line))
			rk_push(arena, &sibling->traits,
				rk_mix(2, rk_pair(insn->position.line -
							  body->scopes[insn->scope].declared.line,
						  insn->position.column)));
	}
}

static void describe_member(void *context, struct rk_worker *worker, uint32_t item)
{
	struct members *m = context;
	struct rk_sibling *sibling = &m->siblings.data[item];
	RK_SCRATCH scratch = {0};
	rk_each (source, &m->sources[item])
		if (body_of(m, *source))
			add_traits(&scratch, m, body_of(m, *source), sibling);
	sibling->traits.len = rk_keys_unique(sibling->traits.data, sibling->traits.len);
	rk_vec_keep(&worker->arena, &sibling->traits);
}

static struct rk_error *describe(struct rk_arena *arena, struct members *m)
{
	RK_TRY(find_sources(arena, m));
	rk_pool_run(m->match->new->pool, "telling lambdas apart", m->functions.len, describe_member,
		    m);
	return NULL;
}

static bool same_traits(const struct rk_sibling *a, const struct rk_sibling *b)
{
	return a->traits.len == b->traits.len && !a->unpaired_lines && !b->unpaired_lines &&
	       (!a->traits.len ||
		memcmp(a->traits.data, b->traits.data, a->traits.len * sizeof(uint64_t)) == 0);
}

// The families in which some name may have led to the wrong partner, or to none.
static struct rk_error *find_doubted(struct rk_arena *arena, const struct members *old,
				     struct rk_map *families)
{
	struct members partners = {.match = old->match, .is_new = true};
	for (uint32_t i = 0; i < old->functions.len; i++)
		if (old->match->new_function[old->functions.data[i]] != RK_NONE)
			add_member(arena, &partners,
				   old->match->new_function[old->functions.data[i]], 0);
	RK_TRY(describe(arena, &partners));
	for (uint32_t i = 0, k = 0; i < old->functions.len; i++)
		if (old->match->new_function[old->functions.data[i]] == RK_NONE ||
		    !same_traits(&old->siblings.data[i], &partners.siblings.data[k++]))
			rk_map_number(arena, families, old->siblings.data[i].family);
	return NULL;
}

struct survey {
	const struct rk_program *new;
	uint64_t *families; // [function]
};

static void find_family(void *context, struct rk_worker *worker, uint32_t f)
{
	(void)worker;
	struct survey *survey = context;
	if (rk_program_has_body(survey->new, f))
		survey->families[f] = rk_name_family(rk_program_function(survey->new, f)->name);
}

static void list_new_members(struct rk_arena *arena, const struct rk_map *doubted,
			     struct members *new)
{
	const struct rk_program *program = new->match->new;
	uint32_t count = rk_num_functions(program);
	struct survey survey = {program, rk_arena_array(arena, uint64_t, count)};
	rk_pool_run(program->pool, "telling lambdas apart", count, find_family, &survey);
	for (uint32_t f = 0; f < count; f++)
		if (rk_map_get(doubted, survey.families[f]) != RK_NONE)
			add_member(arena, new, f, survey.families[f]);
}

// Two siblings have the same name if their symbols made them partners. Rust's hashes may all have
// changed, and then it is the name with its type arguments.
static void name_members(const struct rk_match *match, struct members *old, struct members *new)
{
	for (uint32_t i = 0; i < old->functions.len; i++) {
		uint32_t f = old->functions.data[i];
		old->siblings.data[i].name = match->new_function[f] == RK_NONE
						     ? match->old->functions[f].instance
						     : rk_mix(1, match->new_function[f]);
	}
	for (uint32_t i = 0; i < new->functions.len; i++) {
		uint32_t f = new->functions.data[i], instance = rk_program_instance(match->new, f);
		new->siblings.data[i].name =
			match->old_function[f] == RK_NONE &&instance ? instance : rk_mix(1, f);
	}
}

// Where some sibling changed its number, the names of those that never ran say nothing either.
static bool adopt_partners(struct rk_arena *arena, struct rk_match *match,
			   const struct members *old, const struct members *new,
			   const uint32_t *partners)
{
	struct rk_map renumbered = {0};
	for (uint32_t i = 0; i < old->functions.len; i++)
		if (partners[i] == RK_NONE ? match->new_function[old->functions.data[i]] != RK_NONE
					   : match->new_function[old->functions.data[i]] !=
						     new->functions.data[partners[i]])
			rk_map_number(arena, &renumbered, old->siblings.data[i].family);
	uint32_t *named = rk_arena_clone(arena, match->new_function, match->old->num_functions);
	for (uint32_t j = 0; j < new->functions.len; j++) {
		uint32_t *from = &match->old_function[new->functions.data[j]];
		if (*from == RK_NONE ||
		    rk_map_get(&renumbered, new->siblings.data[j].family) == RK_NONE)
			continue;
		if (match->new_function[*from] == new->functions.data[j]) {
			match->new_function[*from] = RK_NONE;
			match->method[*from] = RK_UNMATCHED;
		}
		*from = RK_NONE;
	}
	for (uint32_t i = 0; i < old->functions.len; i++) {
		uint32_t f = old->functions.data[i];
		if (partners[i] != RK_NONE)
			rk_match_set_partners(match, f, new->functions.data[partners[i]],
					      named[f] == new->functions.data[partners[i]]
						      ? RK_BY_NAME
						      : RK_BY_LINES);
	}
	return renumbered.len;
}

static struct rk_error *pair_those_that_ran(struct rk_match *match, bool *changed)
{
	RK_SCRATCH scratch = {0};
	struct members all = {.match = match}, old = all, new = {.match = match, .is_new = true};
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		if (is_numbered(&all, f))
			add_member(&scratch, &all, f, rk_name_family(name_of(&all, f)));
	struct rk_map doubted = {0};
	RK_TRY(describe(&scratch, &all));
	RK_TRY(find_doubted(&scratch, &all, &doubted));
	if (!doubted.len)
		return NULL;
	// Legacy Rust's families also hold instances for other types, which keep their claims.
	for (uint32_t f = 0; f < match->old->num_functions; f++) {
		uint64_t family = body_of(&old, f) ? rk_name_family(name_of(&old, f)) : 0;
		if (rk_map_get(&doubted, family) != RK_NONE)
			add_member(&scratch, &old, f, family);
	}
	list_new_members(&scratch, &doubted, &new);
	RK_TRY(describe(&scratch, &old));
	RK_TRY(describe(&scratch, &new));
	name_members(match, &old, &new);
	*changed = adopt_partners(&scratch, match, &old, &new,
				  rk_pair_siblings(&scratch, &old.siblings, &new.siblings));
	return NULL;
}

// Appends a function that has no partner, if it is numbered, and counts it in its family.
static void add_leftover(struct rk_arena *arena, struct members *m, struct rk_map *sizes,
			 uint32_t f)
{
	if (!rk_name_has_ordinal(name_of(m, f)))
		return;
	add_member(arena, m, f, rk_name_family(name_of(m, f)));
	rk_map_count(arena, sizes, rk_last(&m->siblings)->family);
}

// Siblings that never ran have no traits. If a family has as many left in both builds, they are
// taken to be the same ones. It does not matter which is which, only that none of them is new code.
static bool pair_the_rest(struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	struct members old = {.match = match}, new = {.match = match, .is_new = true};
	struct rk_map old_sizes = {0}, new_sizes = {0};
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		if (match->new_function[f] == RK_NONE && !match->old->functions[f].is_fragment)
			add_leftover(&scratch, &old, &old_sizes, f);
	for (uint32_t f = 0; old_sizes.len && f < rk_num_functions(match->new); f++)
		if (match->old_function[f] == RK_NONE && rk_program_has_body(match->new, f))
			add_leftover(&scratch, &new, &new_sizes, f);
	uint64_t *from = rk_arena_array(&scratch, uint64_t, old.functions.len),
		 *to = rk_arena_array(&scratch, uint64_t, new.functions.len);
	// One that ran and has no partner yet may still be any of them.
	for (uint32_t i = 0; i < old.functions.len; i++)
		if (body_of(&old, old.functions.data[i]))
			*rk_map_slot(&scratch, &old_sizes, old.siblings.data[i].family) = 0;
	for (uint32_t i = 0; i < old.functions.len; i++)
		from[i] = old.siblings.data[i].family;
	for (uint32_t j = 0; j < new.functions.len; j++) {
		uint64_t family = new.siblings.data[j].family;
		to[j] = rk_map_get(&old_sizes, family) == rk_map_get(&new_sizes, family) ? family
											 : 0;
	}
	rk_keys pairs = rk_pair_equal(&scratch, from, old.functions.len, to, new.functions.len,
				      RK_TIES_IN_ORDER);
	rk_each (pair, &pairs)
		rk_match_set_partners(match, old.functions.data[rk_high(*pair)],
				      new.functions.data[rk_low(*pair)], RK_BY_LINES);
	return pairs.len;
}

struct rk_error *rk_match_ordinals(struct rk_match *match, bool *changed)
{
	RK_TRY(pair_those_that_ran(match, changed));
	*changed |= pair_the_rest(match);
	return NULL;
}
