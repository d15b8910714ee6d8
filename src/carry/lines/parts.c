// Where the code of one site went, if a formatter split its line or joined it with others.
// A site is a line and a discriminator. The old binary says at which columns its code stands, and
// each column leads to a new line and column; see match/reflow.c. A new build says which
// discriminator that place has now. Without one, clang's rule is followed: it numbers the parts of
// a line from 0, in the order of the code.
#include "carry/lines/steps.h"

#define BASE_BITS 0xffU // of a flow-sensitive discriminator, which is all that marks have

enum {
	MAX_MARKS = 1024 // of one line; the search among them is quadratic
};

// Clang gives a prologue the line of the opening brace, but no column.
static uint32_t column_of(const struct rk_moves *moves, const struct rk_mark *mark)
{
	struct rk_str text = rk_line_text(&moves->definitions.lines->old, mark->line);
	const char *brace = mark->column || !text.len ? NULL : memchr(text.data, '{', text.len);
	return brace ? (uint32_t)(brace - text.data) + 1 : mark->column;
}

// The discriminators of the marks at one column, ascending.
static rk_ids at_column(struct rk_arena *arena, rk_marks marks, uint32_t column)
{
	rk_ids found = {0};
	rk_each (mark, &marks)
		if (mark->column == column &&
		    (!found.len || *rk_last(&found) != mark->site.discriminator))
			rk_push(arena, &found, mark->site.discriminator);
	return found;
}

// All the code of a macro has one column. Its parts then pair in order.
static rk_ids look_up(struct rk_arena *arena, rk_marks old, const struct rk_mark *mark,
		      rk_marks new, uint32_t new_column)
{
	rk_ids from = at_column(arena, old, mark->column),
	       to = at_column(arena, new, mark->column ? new_column : 0);
	uint32_t rank = 0;
	while (from.data[rank] != mark->site.discriminator)
		rank++;
	uint32_t first = rank * to.len / from.len,
		 end = RK_MAX((rank + 1) * to.len / from.len, first + 1);
	return to.len ? (rk_ids){to.data + first, end - first, end - first} : to;
}

// Each basic block on a line takes the next number, and so does each call but the first of a block.
// An old part that is only a call therefore rejoins its block, if the calls before it went
// elsewhere.
static uint32_t count_parts_before(const struct rk_reflow *reflow, rk_marks old,
				   const struct rk_mark *mark, uint64_t new_line)
{
	uint32_t count = 0;
	bool called = false; // in the last part that was counted
	for (uint32_t k = 0;
	     k < old.len && old.data[k].site.discriminator <= mark->site.discriminator;) {
		bool calls = false, does_more = false;
		for (uint32_t part = old.data[k].site.discriminator;
		     k < old.len && old.data[k].site.discriminator == part; k++) {
			const struct rk_token_move *to =
				rk_reflow_at(reflow, old.data[k].line, old.data[k].column);
			bool here = to && to->new_line == new_line;
			calls |= here && old.data[k].calls;
			does_more |=
				here && !old.data[k].calls &&
				!(k + 1 < old.len && old.data[k + 1].column == old.data[k].column &&
				  old.data[k + 1].calls);
		}
		count += does_more || (calls && (called || !count));
		called = calls || (called && !does_more);
	}
	return count ? count - 1 : 0;
}

rk_parts rk_move_parts(struct rk_arena *arena, const struct rk_moves *moves,
		       const struct rk_move *move, struct rk_site site)
{
	rk_parts parts = {0}, guesses = {0};
	uint32_t definition = rk_definition_at(&moves->definitions.old, move->old->declared);
	if (definition == RK_NONE || !move->declared)
		return parts;
	const struct rk_placed_definition *from = &moves->definitions.old.list.data[definition];
	if (!from->reflow.moves.len || from->partner != move->definition)
		return parts;
	rk_marks old = rk_marks_at(move->old, site.offset);
	old.len = RK_MIN(old.len, MAX_MARKS);
	uint32_t base = moves->flow_sensitive ? site.discriminator & BASE_BITS : site.discriminator;
	rk_each (mark, &old) {
		const struct rk_token_move *to =
			rk_reflow_at(&from->reflow, mark->line, column_of(moves, mark));
		if (!to || mark->site.discriminator != base)
			continue;
		struct rk_part part = {
			{rk_line_offset(rk_low(to->new_line), rk_low(move->declared)), 0},
			mark->callee,
			mark->calls};
		if (move->new && moves->new.has_discriminators) {
			rk_marks new = rk_marks_at(move->new, part.site.offset);
			new.len = RK_MIN(new.len, MAX_MARKS);
			rk_ids found = look_up(arena, old, mark, new, to->new_column);
			rk_each (discriminator, &found) {
				part.site.discriminator = *discriminator;
				rk_push(arena, &parts, part);
			}
			if (found.len)
				continue;
		}
		part.site.discriminator =
			count_parts_before(&from->reflow, old, mark, to->new_line) |
			(site.discriminator - base);
		rk_push(arena, &guesses, part);
	}
	return parts.len ? parts : guesses;
}

struct rk_site rk_parts_calling(const rk_parts *parts, uint32_t callee)
{
	const struct rk_part *best = parts->data;
	rk_each (part, parts) {
		if (callee && part->callee == callee)
			return part->site;
		if (part->calls && !part->callee)
			best = part;
	}
	return best->site;
}
