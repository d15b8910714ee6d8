// Pairs the source functions whose names are only ordinals; see match/ordinals.c.
// A lambda is known by its lines. An instance of a template that was made for it has the same lines
// as its siblings, or none that we have, so it also takes those of the numbered functions that it
// calls or inlines. One that has no lines even then takes those of its callers, or
// the line that it is used at: a lambda may leave no code of its own.
#include "carry/lines/steps.h"

#include "binary/name.h"
#include "match/siblings.h"

struct members {
	struct rk_arena *arena;
	const struct rk_catalog *catalog;
	const struct rk_line_side *lines;
	bool is_new;
	rk_ids functions;
	rk_sibling_list siblings;
};

static void add_line(const struct members *m, struct rk_sibling *sibling, uint64_t line,
		     uint32_t column)
{
	if (!rk_line_has_text(m->lines, line))
		return;
	uint64_t partner = rk_line_partner(m->lines, line), new = m->is_new ? line : partner;
	rk_sibling_add_line(m->arena, sibling, partner ? new : 0);
	if (new)
		rk_push(m->arena, &sibling->traits, rk_mix(new, column));
}

static void add_lines_below(const struct members *m, uint32_t top, struct rk_sibling *sibling)
{
	rk_ids below = {0};
	rk_push(m->arena, &below, top);
	for (uint32_t k = 0; k < below.len; k++) {
		const struct rk_source_function *function =
			&m->catalog->functions.data[below.data[k]];
		add_line(m, sibling, function->declared, 0);
		rk_each (mark, &function->marks)
			add_line(m, sibling, mark->line, mark->column);
		rk_catalog_relatives(m->arena, &m->catalog->numbered_callees, below.data[k],
				     &below);
	}
}

static void describe(struct members *m)
{
	rk_each (function, &m->catalog->functions) {
		if (!function->numbered)
			continue;
		struct rk_sibling sibling = {.family = rk_name_family(function->name),
					     .name = rk_str_hash(rk_str(function->name))};
		rk_ids above = {0};
		rk_push(m->arena, &above, (uint32_t)(function - m->catalog->functions.data));
		for (uint32_t k = 0; k < above.len && !sibling.lines; k++) {
			add_lines_below(m, above.data[k], &sibling);
			if (!sibling.lines)
				add_line(m, &sibling,
					 m->catalog->functions.data[above.data[k]].used_at, 0);
			rk_catalog_relatives(m->arena, &m->catalog->numbered_callers, above.data[k],
					     &above);
		}
		sibling.traits.len = rk_keys_unique(sibling.traits.data, sibling.traits.len);
		rk_push(m->arena, &m->functions, above.data[0]);
		rk_push(m->arena, &m->siblings, sibling);
	}
}

void rk_moves_pair_siblings(struct rk_moves *moves)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_map *lines = moves->definitions.lines;
	struct members old = {.arena = &scratch, .catalog = &moves->old, .lines = &lines->old},
		       new = {.arena = &scratch,
			      .catalog = &moves->new,
			      .lines = &lines->new,
			      .is_new = true};
	describe(&old);
	describe(&new);
	const uint32_t *partners = rk_pair_siblings(&scratch, &old.siblings, &new.siblings);
	moves->siblings = rk_arena_ids(moves->arena, moves->old.functions.len);
	for (uint32_t i = 0; i < old.functions.len; i++)
		if (partners[i] != RK_NONE)
			moves->siblings[old.functions.data[i]] = new.functions.data[partners[i]];
}
