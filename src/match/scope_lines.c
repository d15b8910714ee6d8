#include "match/scope_lines.h"

#include "match/pairs.h"
#include "source/diff.h"

struct side {
	const struct rk_body *body;
	uint32_t scope;
	const struct rk_line_side *map;
	const rk_keys *lines;
	const struct rk_match *match;
};

rk_keys rk_scope_own_lines(struct rk_arena *arena, const struct rk_body *body, uint32_t scope)
{
	rk_keys lines = {0};
	rk_vec_reserve(arena, &lines, rk_group_size(&body->in_scope, scope));
	rk_each_member (i, &body->in_scope, scope)
		rk_lines_add(arena, &lines, &body->insns[*i].position);
	for (uint32_t child = scope + 1; child < body->scopes[scope].end;
	     child = body->scopes[child].end)
		rk_lines_add(arena, &lines, &body->scopes[child].call);
	lines.len = rk_keys_unique(lines.data, lines.len);
	return lines;
}

bool rk_scope_lines_pair(struct rk_scope_lines *lines, uint32_t old, uint64_t new_line)
{
	uint32_t new = rk_keys_find(lines->new.data, lines->new.len, new_line);
	if (new == RK_NONE || lines->to_old[new] != RK_NONE || lines->to_new[old] != RK_NONE)
		return false;
	lines->to_new[old] = new;
	lines->to_old[new] = old;
	return true;
}

// The side's lines as a text. A line whose partner lies amid the other scope's is left blank: it is
// accounted for, and merely has no code there.
static struct rk_text as_text(struct rk_arena *arena, const struct side *side,
			      const struct side *other)
{
	uint32_t count = side->lines->len;
	struct rk_text text = {count, rk_arena_array(arena, uint32_t, count),
			       rk_arena_array(arena, struct rk_str, count)};
	for (uint32_t i = 0; i < count; i++) {
		uint64_t line = side->lines->data[i], partner = rk_line_partner(side->map, line);
		uint32_t at = rk_keys_lower_bound(other->lines->data, other->lines->len, partner);
		if (at && at < other->lines->len &&
		    rk_high(other->lines->data[at - 1]) == rk_high(other->lines->data[at]))
			continue;
		text.hash[i] = rk_line_hash(side->map, line);
		text.lines[i] = rk_line_text(side->map, line);
	}
	return text;
}

static void pair_by_text(struct rk_arena *arena, const struct rk_match *match,
			 const struct side *old, const struct side *new,
			 struct rk_scope_lines *lines)
{
	struct rk_text old_text = as_text(arena, old, new), new_text = as_text(arena, new, old);
	// A diff pairs blank lines too, so it works on copies.
	struct rk_diff diff = {&old_text, &new_text,
			       rk_arena_clone(arena, lines->to_new, lines->old.len),
			       rk_arena_clone(arena, lines->to_old, lines->new.len)};
	rk_diff_in_order(&diff);
	if (!match->options.disabled[RK_STAGE_EDITED_LINES])
		rk_diff_edited(&diff, match->options.metric);
	for (uint32_t i = 0; i < lines->old.len; i++)
		if (diff.to_new[i] != RK_NONE && old_text.hash[i])
			rk_scope_lines_pair(lines, i, lines->new.data[diff.to_new[i]]);
}

static bool is_unchanged(const struct rk_line_map *map, const struct rk_scope_lines *lines,
			 uint32_t old)
{
	return old != RK_NONE && lines->to_new[old] != RK_NONE &&
	       rk_lines_equal(map, lines->old.data[old], lines->new.data[lines->to_new[old]]);
}

// Lines that were split or joined do not pair one to one, so their columns say where code went.
static void pair_by_tokens(struct rk_arena *arena, const struct rk_line_map *map,
			   struct rk_scope_lines *lines)
{
	rk_keys old = {0}, new = {0};
	for (uint32_t i = 0; i < lines->old.len; i++)
		if (!is_unchanged(map, lines, i))
			rk_push(arena, &old, lines->old.data[i]);
	for (uint32_t j = 0; old.len && j < lines->new.len; j++)
		if (!is_unchanged(map, lines, lines->to_old[j]))
			rk_push(arena, &new, lines->new.data[j]);
	if (!new.len)
		return;
	lines->reflow = rk_reflow_find(arena, map, &old, &new);
	rk_each (token, &lines->reflow.moves)
		if (token->reflowed)
			lines->to_old[rk_keys_find(lines->new.data, lines->new.len,
						   token->new_line)] =
				rk_keys_find(lines->old.data, lines->old.len, token->old_line);
}

static void add_mark(struct rk_arena *arena, struct rk_clues *marks,
		     const struct rk_position *position, uint64_t key)
{
	if (rk_position_line(position))
		rk_clues_add(arena, marks, key, rk_position_line(position));
}

// What a line's code looks like: what it calls, and at which columns it does what.
static struct rk_clues list_marks(struct rk_arena *arena, const struct side *side)
{
	const struct rk_body *body = side->body;
	struct rk_clues marks = {0};
	rk_each_member (i, &body->in_scope, side->scope) {
		const struct rk_insn *insn = &body->insns[*i];
		uint16_t op = rk_match_op(side->match, side->map == &side->match->lines.new, insn);
		if (insn->kind != RK_INSN_SHUFFLE && insn->kind != RK_INSN_NOP)
			add_mark(arena, &marks, &insn->position,
				 insn->callee == RK_NONE
					 ? rk_mix(rk_pair(op, insn->detail), insn->position.column)
					 : insn->detail);
	}
	for (uint32_t child = side->scope + 1; child < body->scopes[side->scope].end;
	     child = body->scopes[child].end)
		add_mark(arena, &marks, &body->scopes[child].call, body->scopes[child].key);
	return marks;
}

// For each old line, the new one that most of its unique marks point to, or 0.
static uint64_t *find_anchors(struct rk_arena *arena, const struct side *old,
			      const struct side *new)
{
	struct rk_clues from = list_marks(arena, old), to = list_marks(arena, new);
	rk_keys pairs = rk_clues_pair(arena, &from, &to);
	uint64_t *anchor = rk_arena_array(arena, uint64_t, old->lines->len);
	uint32_t *lead = rk_arena_array(arena, uint32_t, old->lines->len);
	rk_each (pair, &pairs) {
		uint32_t i = rk_keys_find(old->lines->data, old->lines->len,
					  from.places.data[rk_high(*pair)]);
		uint64_t line = to.places.data[rk_low(*pair)];
		anchor[i] = lead[i] ? anchor[i] : line;
		lead[i] = anchor[i] == line ? lead[i] + 1 : lead[i] - 1;
	}
	return anchor;
}

// Without text, lines are known by their code. The others are taken to have moved as far as the
// nearest known line above, or else below, starting from the declaration.
static void pair_by_code(struct rk_arena *arena, const struct side *old, const struct side *new,
			 struct rk_scope_lines *lines)
{
	uint64_t shift = rk_position_line(&new->body->scopes[new->scope].declared) -
			 rk_position_line(&old->body->scopes[old->scope].declared);
	// Inlined copies are many, and mostly of library code that did not change.
	bool merely_shifted = old->scope && lines->old.len == lines->new.len;
	for (uint32_t i = 0; merely_shifted && i < lines->old.len; i++)
		merely_shifted = lines->old.data[i] + shift == lines->new.data[i];
	if (!merely_shifted && lines->old.len + lines->new.len > 2) {
		const uint64_t *anchor = find_anchors(arena, old, new);
		for (uint32_t i = 0; i < lines->old.len; i++)
			rk_scope_lines_pair(lines, i, anchor[i]);
	}
	for (uint32_t step = 0; step < 2 * lines->old.len; step++) {
		uint32_t i = step < lines->old.len ? step : 2 * lines->old.len - 1 - step;
		if (lines->to_new[i] != RK_NONE)
			shift = lines->new.data[lines->to_new[i]] - lines->old.data[i];
		else
			rk_scope_lines_pair(lines, i, lines->old.data[i] + shift);
	}
}

struct rk_scope_lines rk_match_scope_lines(struct rk_arena *arena, const struct rk_match *match,
					   const struct rk_link_ends *scopes, bool guess)
{
	const struct rk_body *old_body = match->old->functions[scopes->old_function].body,
			     *new_body = match->new->bodies[scopes->new_function];
	struct rk_scope_lines lines = {
		.old = rk_scope_own_lines(arena, old_body, scopes->old_scope),
		.new = rk_scope_own_lines(arena, new_body, scopes->new_scope)};
	lines.to_new = rk_arena_ids(arena, lines.old.len);
	lines.to_old = rk_arena_ids(arena, lines.new.len);
	uint32_t paired = 0, old_with_text = 0, new_with_text = 0;
	for (uint32_t i = 0; i < lines.old.len; i++) {
		paired += rk_scope_lines_pair(
			&lines, i, rk_line_partner(&match->lines.old, lines.old.data[i]));
		old_with_text += rk_line_has_text(&match->lines.old, lines.old.data[i]);
	}
	if (!guess || paired == RK_MAX(lines.old.len, lines.new.len))
		return lines;
	bool leftovers = paired < RK_MIN(lines.old.len, lines.new.len);
	rk_each (line, &lines.new)
		new_with_text += rk_line_has_text(&match->lines.new, *line);
	struct side old = {old_body, scopes->old_scope, &match->lines.old, &lines.old, match};
	struct side new = {new_body, scopes->new_scope, &match->lines.new, &lines.new, match};
	bool has_text = 2 * old_with_text > lines.old.len && 2 * new_with_text > lines.new.len,
	     by_text = has_text && !match->options.disabled[RK_STAGE_FUNCTION_LINES];
	if (leftovers && !has_text)
		pair_by_code(arena, &old, &new, &lines);
	if (leftovers && by_text)
		pair_by_text(arena, match, &old, &new, &lines);
	if (by_text && !match->options.disabled[RK_STAGE_EDITED_LINES])
		pair_by_tokens(arena, &match->lines, &lines);
	return lines;
}
