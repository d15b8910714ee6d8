#include "carry/explain.h"

#include "binary/name.h"

// The greatest count at each line of scope 0. Inlined code counts at the line of its call.
static uint64_t *line_counts(struct rk_arena *arena, const rk_keys *lines,
			     const struct rk_body *body, const struct rk_counts *counts)
{
	uint64_t *most = rk_arena_array(arena, uint64_t, lines->len);
	for (uint32_t i = 0; body && counts && i < body->num_insns; i++) {
		const struct rk_position *position = &body->insns[i].position;
		for (uint32_t s = body->insns[i].scope; s; s = body->scopes[s].parent)
			position = &body->scopes[s].call;
		uint32_t at = rk_keys_find(lines->data, lines->len, rk_position_line(position));
		if (at != RK_NONE && body->insns[i].kind != RK_INSN_NOP)
			most[at] = RK_MAX(most[at], counts->block[body->insns[i].block]);
	}
	return most;
}

rk_line_pairs rk_line_pairs_of(struct rk_arena *arena, const struct rk_scope_lines *lines,
			       const uint64_t *old_counts, const uint64_t *new_counts)
{
	rk_line_pairs pairs = {0};
	for (uint32_t i = 0, j = 0; i < lines->old.len || j < lines->new.len;) {
		if (i < lines->old.len && lines->to_new[i] == RK_NONE) {
			rk_push(arena, &pairs,
				(struct rk_line_pair){lines->old.data[i], 0, old_counts[i], 0});
			i++;
		} else if (i < lines->old.len && lines->to_new[i] < j) {
			i++;
		} else {
			uint32_t from = lines->to_old[j];
			bool paired = from != RK_NONE;
			rk_push(arena, &pairs,
				(struct rk_line_pair){
					paired ? lines->old.data[from] : 0, lines->new.data[j],
					paired ? old_counts[from] : 0, new_counts[j]});
			j++;
		}
	}
	return pairs;
}

rk_line_pairs rk_carry_line_pairs(struct rk_arena *arena, const struct rk_carry *carry,
				  uint32_t old_function, uint32_t new_function)
{
	RK_SCRATCH scratch = {0};
	const struct rk_old_function *old = old_function == RK_NONE
						    ? &(struct rk_old_function){0}
						    : &carry->old.functions[old_function];
	const struct rk_body *new =
		new_function == RK_NONE ? NULL : carry->new->bodies[new_function];
	struct rk_scope_lines lines = {0};
	if (old->body && new) {
		lines = rk_match_scope_lines(
			&scratch, &carry->match,
			&(struct rk_link_ends){old_function, 0, new_function, 0}, true);
	} else {
		lines.old = old->body ? rk_scope_own_lines(&scratch, old->body, 0) : lines.old;
		lines.new = new ? rk_scope_own_lines(&scratch, new, 0) : lines.new;
		lines.to_new = rk_arena_ids(&scratch, lines.old.len);
		lines.to_old = rk_arena_ids(&scratch, lines.new.len);
	}
	const uint64_t *old_counts = line_counts(&scratch, &lines.old, old->body, old->counts);
	const uint64_t *new_counts = line_counts(&scratch, &lines.new, new,
						 new ? carry->flow.counts[new_function] : NULL);
	return rk_line_pairs_of(arena, &lines, old_counts, new_counts);
}

static struct rk_str squeezed(struct rk_arena *arena, struct rk_str text)
{
	return rk_text_squeeze(text, rk_arena_array(arena, char, text.len + 1), text.len);
}

bool rk_line_pair_edited(const struct rk_line_map *map, const struct rk_line_pair *pair)
{
	RK_SCRATCH scratch = {0};
	return !rk_str_equal(squeezed(&scratch, rk_line_text(&map->old, pair->old)),
			     squeezed(&scratch, rk_line_text(&map->new, pair->new)));
}

static struct rk_explanation explain(struct rk_arena *arena, const struct rk_carry *carry,
				     uint32_t old, uint32_t new)
{
	struct rk_explanation explanation = {.old_function = old,
					     .new_function = new,
					     .lines = rk_carry_line_pairs(arena, carry, old, new)};
	for (uint32_t l = 0; l < carry->match.links.len; l++) {
		const struct rk_link *link = &carry->match.links.data[l];
		if ((link->accepted || link->kind == RK_LINK_PARTNERS) &&
		    (link->ends.new_function == new ||
		     (link->ends.old_function == old && link->absolute)))
			rk_push(arena, &explanation.links, l);
	}
	if (new != RK_NONE && carry->new->bodies[new])
		explanation.evidence = rk_carry_evidence(arena, carry, new);
	return explanation;
}

// New and old functions.
static rk_keys find_pairs(struct rk_arena *arena, const struct rk_carry *carry, const char *name)
{
	const struct rk_match *match = &carry->match;
	const struct rk_symbol *alias = rk_symbols_find(carry->new->symbols, name);
	rk_keys pairs = {0};
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++) {
		const struct rk_function *function = rk_program_function(carry->new, f);
		if (!function->is_stub &&
		    ((alias && alias->function == f) ||
		     rk_name_answers_to(function->name, function->ordinal, name)))
			rk_push(arena, &pairs,
				rk_pair(function->owner, match->old_function[function->owner]));
	}
	for (uint32_t f = 0; f < carry->old.num_functions; f++) {
		const struct rk_old_function *function = &carry->old.functions[f];
		if (function->body && rk_name_answers_to(function->name, function->ordinal, name))
			rk_push(arena, &pairs, rk_pair(match->new_function[f], f));
	}
	return pairs;
}

bool rk_carry_knows(const struct rk_carry *carry, const char *name)
{
	RK_SCRATCH scratch = {0};
	return find_pairs(&scratch, carry, name).len;
}

struct rk_error *rk_carry_explain(struct rk_arena *arena, struct rk_carry *carry, const char *name,
				  rk_explanations *out)
{
	rk_keys pairs = find_pairs(arena, carry, name);
	if (!pairs.len)
		return rk_error_new("no function '%s' in the new build or in the profile; 'nm -C' "
				    "lists their names",
				    name);
	pairs.len = rk_keys_unique(pairs.data, pairs.len);
	*out = (rk_explanations){0};
	rk_each (pair, &pairs) {
		uint32_t new = rk_high(*pair);
		// A partner that was found through a caller is known only from the old side.
		if (rk_low(*pair) == RK_NONE && pair != pairs.data && rk_high(pair[-1]) == new)
			continue;
		RK_TRY(rk_program_load(carry->new, &new, 1));
		rk_push(arena, out, explain(arena, carry, rk_low(*pair), new));
	}
	return NULL;
}
