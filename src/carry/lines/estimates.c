// Indentation stands in for control flow: statements that follow each other at one depth ran
// equally often. A new line takes the count of such a neighbour, or else that of the old lines
// which it replaced, or else a share of the count of the block around it.
//
//	case ADD:			case ADD:
//	    a = pop();	900	->	    binary(add);	900, from the lines that it replaced
//	    push(a + b);	900	    steps++;		900, from the line above
//	    break;			    break;
#include "carry/lines/estimates.h"

#include "base/tuned.h"

#define UNKNOWN UINT64_MAX

enum {
	TAB_WIDTH = 8,
};

struct row {
	uint64_t count, replaced; // or UNKNOWN
	uint32_t depth, opener;
	bool is_code, is_label, is_loop, is_new;
};

// As in "OPCODE(ADD) {", which may stand for a case or a loop.
static bool is_macro_opener(struct rk_str text)
{
	return rk_str_ends(text, ") {") &&
	       !rk_str_among(text, "if* for* while* switch* else* do* }*");
}

static bool opens_with(struct rk_str text, const char *keyword)
{
	struct rk_str rest = rk_str_skip(text, strlen(keyword));
	return rk_str_starts(text, keyword) && (!rest.len || strchr(" \t(", *rest.data));
}

static struct row read_row(struct rk_str text)
{
	struct row row = {.count = UNKNOWN, .replaced = UNKNOWN, .is_new = true};
	for (; text.len && (uint8_t)*text.data <= ' '; text = rk_str_skip(text, 1))
		row.depth += *text.data == '\t' ? TAB_WIDTH - row.depth % TAB_WIDTH : 1;
	while (text.len && (uint8_t)text.data[text.len - 1] <= ' ')
		text.len--;
	row.is_label = rk_str_ends(text, ":") || rk_str_starts(text, "case ") ||
		       rk_str_starts(text, "default:") || is_macro_opener(text);
	row.is_code = text.len > 1 && *text.data != '#' && !rk_str_is(text, "else") &&
		      !rk_str_is(text, "else {") && !rk_str_is(text, "} else {");
	row.is_loop = opens_with(text, "for") || opens_with(text, "while");
	row.depth = text.len && *text.data != '#' ? row.depth : UINT32_MAX;
	return row;
}

static uint64_t higher(uint64_t a, uint64_t b)
{
	return a == UNKNOWN ? b : b == UNKNOWN ? a : RK_MAX(a, b);
}

// Marks the rows that old lines became, and hands the highest count of each run of old lines that
// are gone to the run of new rows in its place.
static void place_old_lines(const struct rk_moves *moves, const struct rk_move *move,
			    const uint64_t *counts, uint32_t num_old, struct row *rows,
			    uint32_t num_rows)
{
	const struct rk_line_side *old = &moves->definitions.lines->old;
	uint32_t above = 0;
	for (uint32_t i = 0; i < num_old; i++) {
		uint64_t at = rk_line_partner(old, move->old->declared + i) - move->declared;
		if (!rk_line_hash(old, move->old->declared + i))
			continue;
		if (at < num_rows) {
			above = (uint32_t)at;
			rows[at].is_new = false;
			rows[at].count = counts[i];
		} else {
			rows[above].replaced = higher(rows[above].replaced, counts[i]);
		}
	}
	for (uint32_t r = 1; r < num_rows; r++)
		if (rows[r].is_new)
			rows[r].replaced = rows[r - 1].replaced;
}

// A row that starts with a part of a split line is not new, and has a count of its own or none.
static void place_parts(const struct rk_line_side *new, const struct rk_reflow *reflow,
			const struct rk_move *move, const rk_offset_counts *counts,
			struct row *rows, uint32_t num_rows)
{
	rk_each (token, &reflow->moves) {
		struct rk_str before =
			rk_str_head(rk_line_text(new, token->new_line), token->new_column - 1);
		char first;
		if (token->new_line - move->declared < num_rows &&
		    !rk_text_squeeze(before, &first, 1).len) {
			rows[token->new_line - move->declared].is_new = false;
			rows[token->new_line - move->declared].count = UNKNOWN;
		}
	}
	rk_each (line, counts)
		if (line->offset < num_rows)
			rows[line->offset].count = higher(rows[line->offset].count, line->count);
}

// The count of the nearest statement of the same block, in one direction. That of a loop's first
// line is its iterations, and says nothing about the block.
static uint64_t neighbour(const struct row *rows, uint32_t num_rows, uint32_t r, uint32_t step)
{
	for (uint32_t at = r + step, left = NEIGHBOUR_LINES; at < num_rows && left;
	     at += step, left--) {
		if (rows[at].depth < rows[r].depth ||
		    (rows[at].depth == rows[r].depth && rows[at].is_label))
			break;
		if (rows[at].depth == rows[r].depth && rows[at].count != UNKNOWN &&
		    !rows[at].is_loop)
			return rows[at].count;
	}
	return UNKNOWN;
}

// Links each row to the nearest one above with less depth. The first row holds all the others.
static void find_openers(struct row *rows, uint32_t num_rows)
{
	for (uint32_t r = 1; r < num_rows; r++) {
		uint32_t at = r - 1;
		while (at && rows[at].depth >= rows[r].depth)
			at = rows[at].opener;
		rows[r].opener = at;
	}
}

static uint64_t estimate(const struct row *rows, uint32_t num_rows, uint32_t r)
{
	uint64_t count = neighbour(rows, num_rows, r, UINT32_MAX);
	if (count == UNKNOWN)
		count = neighbour(rows, num_rows, r, 1);
	if (count != UNKNOWN)
		return count;
	// Nothing says how often a new condition holds, so it is taken to hold half the time.
	const struct row *outer = &rows[rows[r].opener];
	if (rows[r].replaced != UNKNOWN && !(outer->is_new && outer->count != UNKNOWN))
		return rows[r].replaced;
	unsigned halvings = 1;
	for (; outer > rows && outer->count == UNKNOWN && halvings < 32;
	     outer = &rows[outer->opener])
		halvings += outer->is_label ? CASE_HALVINGS : 1;
	return outer->count == UNKNOWN ? UNKNOWN : outer->count >> halvings;
}

rk_offset_counts rk_estimate_new_lines(struct rk_arena *arena, const struct rk_moves *moves,
				       const struct rk_move *move, const rk_offset_counts *old,
				       const rk_offset_counts *reflowed, bool all_lines)
{
	const struct rk_definitions *d = &moves->definitions;
	rk_offset_counts estimates = {0};
	uint32_t definition = rk_definition_at(&d->old, move->old->declared);
	if (definition == RK_NONE || move->definition == RK_NONE)
		return estimates;
	const struct rk_definition *from = &d->old.list.data[definition].text,
				   *to = &d->new.list.data[move->definition].text;
	if (from->first != rk_low(move->old->declared) || to->first != rk_low(move->declared))
		return estimates;
	RK_SCRATCH scratch = {0};
	uint32_t num_old = from->last - from->first + 1,
		 num_rows = RK_MIN(to->last - to->first, RK_MAX_LINE_OFFSET) + 1;
	uint64_t *counts = memset(rk_arena_array(&scratch, uint64_t, num_old), 0xff,
				  num_old * sizeof(*counts));
	rk_each (line, old)
		if (line->offset < num_old)
			counts[line->offset] = higher(counts[line->offset], line->count);
	struct row *rows = rk_arena_array(&scratch, struct row, num_rows);
	for (uint32_t r = 0; r < num_rows; r++)
		rows[r] = read_row(rk_line_text(&d->lines->new, move->declared + r));
	find_openers(rows, num_rows);
	place_old_lines(moves, move, counts, num_old, rows, num_rows);
	place_parts(&d->lines->new, &d->old.list.data[definition].reflow, move, reflowed, rows,
		    num_rows);
	bool edited = false;
	for (uint32_t r = 1; r < num_rows; r++)
		edited |= rows[r].is_new && rows[r].is_code && all_lines;
	for (uint32_t r = 1; r < num_rows; r++) {
		if (!(rows[r].is_new || edited) || rows[r].count != UNKNOWN || !rows[r].is_code ||
		    rows[r].is_label)
			continue;
		rows[r].count = estimate(rows, num_rows, r);
		if (rows[r].count != UNKNOWN)
			rk_push(arena, &estimates, (struct rk_offset_count){r, rows[r].count});
	}
	return estimates;
}
