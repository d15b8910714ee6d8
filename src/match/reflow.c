// Both texts are cut into tokens, which are diffed as if each were a line:
//
//	7: if (x) { y++; z--; }		->	 9: if (x) {
//						10:	y++;
//						11:	z--;
//
// Old line 7 is *reflowed*, because its tokens went to several lines. So is one whose new line also
// holds the tokens of another. A column of such a line then leads to a new line and column.
#include "match/reflow.h"

#include "base/tuned.h"
#include "source/diff.h"

struct tokens {
	rk_ids hashes, columns;
	rk_keys lines;
};

// What a line starts with that is no code: white space, a comment, or a macro's backslash.
static size_t filler_length(struct rk_str rest)
{
	if (rk_str_starts(rest, "//"))
		return rest.len;
	if (!rk_str_starts(rest, "/*"))
		return (uint8_t)*rest.data <= ' ' || *rest.data == '\\';
	const char *end = memmem(rest.data + 2, rest.len - 2, "*/", 2);
	return end ? (size_t)(end + 2 - rest.data) : rest.len;
}

static struct tokens cut(struct rk_arena *arena, const struct rk_line_side *side,
			 const rk_keys *lines)
{
	struct tokens tokens = {0};
	rk_each (line, lines) {
		struct rk_str text = rk_line_text(side, *line);
		for (size_t at = 0, length; at < text.len; at += length) {
			struct rk_str rest = rk_str_skip(text, at);
			length = filler_length(rest);
			if (length)
				continue;
			length = rk_text_token_length(rest);
			rk_push(arena, &tokens.hashes,
				(uint32_t)rk_str_hash(rk_str_head(rest, length)) | 1);
			rk_push(arena, &tokens.columns, (uint32_t)at + 1);
			rk_push(arena, &tokens.lines, *line);
		}
	}
	return tokens;
}

// Adds the tokens of one old line. One that is gone stays with the token before it.
static void add_line(struct rk_arena *arena, const struct tokens *old, const struct tokens *new,
		     const uint32_t *to_new, uint32_t first, uint32_t end, struct rk_reflow *out)
{
	uint32_t found = 0, to = RK_NONE;
	for (uint32_t t = end; t-- > first;) {
		found += to_new[t] != RK_NONE;
		to = to_new[t] == RK_NONE ? to : to_new[t];
	}
	// Tokens that are strewn among many others are equal by chance.
	uint32_t last = to;
	for (uint32_t t = first; t < end; t++)
		last = to_new[t] == RK_NONE ? last : to_new[t];
	if (found < LEAST_TOKENS_KEPT * (end - first) ||
	    found < LEAST_TOKENS_KEPT * (last - to + 1))
		return;
	out->kept += (double)found / old->hashes.len;
	for (uint32_t t = first; t < end; t++) {
		to = to_new[t] == RK_NONE ? to : to_new[t];
		rk_push(arena, &out->moves,
			(struct rk_token_move){old->lines.data[t], new->lines.data[to],
					       old->columns.data[t], new->columns.data[to], false});
	}
}

// Tokens keep their order, so a line's are neighbours on both sides.
static bool mark_reflowed(struct rk_reflow *reflow)
{
	struct rk_token_move *moves = reflow->moves.data;
	bool any = false;
	for (uint32_t first = 0, end = 0; first < reflow->moves.len; first = end) {
		while (end < reflow->moves.len && moves[end].old_line == moves[first].old_line)
			end++;
		bool reflowed =
			moves[first].new_line != moves[end - 1].new_line ||
			(first && moves[first - 1].new_line == moves[first].new_line) ||
			(end < reflow->moves.len && moves[end].new_line == moves[end - 1].new_line);
		for (uint32_t t = first; t < end; t++)
			moves[t].reflowed = reflowed;
		any |= reflowed;
	}
	return any;
}

struct rk_reflow rk_reflow_find(struct rk_arena *arena, const struct rk_line_map *map,
				const rk_keys *old, const rk_keys *new)
{
	RK_SCRATCH scratch = {0};
	struct tokens from = cut(&scratch, &map->old, old), to = cut(&scratch, &map->new, new);
	struct rk_text old_text = {from.hashes.len, from.hashes.data, NULL},
		       new_text = {to.hashes.len, to.hashes.data, NULL};
	struct rk_diff diff = rk_diff_init(&scratch, &old_text, &new_text);
	rk_diff_in_order(&diff);
	struct rk_reflow reflow = {0};
	for (uint32_t first = 0, end = 0; first < from.lines.len; first = end) {
		while (end < from.lines.len && from.lines.data[end] == from.lines.data[first])
			end++;
		add_line(&scratch, &from, &to, diff.to_new, first, end, &reflow);
	}
	if (!mark_reflowed(&reflow))
		return (struct rk_reflow){0};
	rk_vec_keep(arena, &reflow.moves);
	return reflow;
}

const struct rk_token_move *rk_reflow_at(const struct rk_reflow *reflow, uint64_t line,
					 uint32_t column)
{
	const struct rk_token_move *moves = reflow->moves.data;
	uint32_t low = rk_bisect(move, &reflow->moves,
				 move->old_line < line ||
					 (move->old_line == line && move->old_column <= column));
	// A column before the line's first token, or none, stands for that token.
	if (low && moves[low - 1].old_line == line)
		low--;
	return low < reflow->moves.len && moves[low].old_line == line && moves[low].reflowed
		       ? &moves[low]
		       : NULL;
}
