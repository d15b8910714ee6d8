#include "match/definitions.h"

#include "base/tuned.h"
#include "source/diff.h"

struct finding {
	const struct rk_line_side *files;
	struct rk_outline *outlines;
};

static void outline_file(void *context, struct rk_worker *worker, uint32_t file)
{
	struct finding *f = context;
	f->outlines[file] = rk_outline_find(&worker->arena, &f->files->files[file].text);
}

static struct rk_definition_side find_side(struct rk_pool *pool, const struct rk_line_side *files,
					   struct rk_outline *outlines)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	struct rk_definition_side side = {
		.outlines = outlines ?: rk_arena_array(arena, struct rk_outline, files->num_files),
		.first = rk_arena_array(arena, uint32_t, files->num_files)};
	if (!outlines)
		rk_pool_run(pool, "finding definitions", files->num_files, outline_file,
			    &(struct finding){files, side.outlines});
	for (uint32_t file = 0; file < files->num_files; file++) {
		side.first[file] = side.list.len;
		rk_each (text, &side.outlines[file].list) {
			uint32_t *slot = rk_map_slot(arena, &side.by_name, rk_str_hash(text->name));
			rk_push(arena, &side.list,
				(struct rk_placed_definition){
					*text, file, RK_NONE, *slot, false, {{0}, 0}});
			*slot = side.list.len - 1;
		}
	}
	return side;
}

struct rk_definitions rk_definitions_find(struct rk_pool *pool, struct rk_line_map *lines,
					  struct rk_outline *old_outlines,
					  const struct rk_match_options *options)
{
	return (struct rk_definitions){&rk_pool_caller(pool)->arena, lines, *options,
				       find_side(pool, &lines->old, old_outlines),
				       find_side(pool, &lines->new, NULL)};
}

uint32_t rk_definition_at(const struct rk_definition_side *side, uint64_t line)
{
	uint32_t at = line ? rk_outline_at(&side->outlines[rk_high(line)], rk_low(line)) : RK_NONE;
	return at == RK_NONE ? RK_NONE : side->first[rk_high(line)] + at;
}

bool rk_definitions_have(const struct rk_definition_side *side, struct rk_str name)
{
	return rk_map_get(&side->by_name, rk_str_hash(name)) != RK_NONE;
}

// The lines of a definition that are not blank, and which line each is.
static struct rk_text code_of(struct rk_arena *arena, const struct rk_line_side *side,
			      const struct rk_placed_definition *definition, rk_keys *lines)
{
	uint32_t most = definition->text.last - definition->text.first + 1;
	struct rk_text text = {0, rk_arena_array(arena, uint32_t, most),
			       rk_arena_array(arena, struct rk_str, most)};
	for (uint32_t i = 0; i < most; i++) {
		uint64_t line = rk_pair(definition->file, definition->text.first + i);
		if (!rk_line_hash(side, line))
			continue;
		text.hash[text.num_lines] = rk_line_hash(side, line);
		text.lines[text.num_lines++] = rk_line_text(side, line);
		rk_push(arena, lines, line);
	}
	return text;
}

static bool is_unchanged(const struct rk_line_map *lines, uint64_t old)
{
	return rk_lines_equal(lines, old, rk_line_partner(&lines->old, old));
}

// A line that was split or joined gets the line of its first token for a partner. Short lines are
// often equal by chance in a definition that was reformatted; in any other, an equal line stands.
static void follow_tokens(struct rk_definitions *d, struct rk_placed_definition *from,
			  const rk_keys *old_lines, const rk_keys *new_lines)
{
	bool edited = false;
	rk_each (line, old_lines)
		edited |= !is_unchanged(d->lines, *line);
	if (!edited)
		return;
	struct rk_reflow *reflow = &from->reflow;
	*reflow = rk_reflow_find(d->arena, d->lines, old_lines, new_lines);
	uint32_t kept = 0;
	uint64_t line = 0;
	bool follows = false;
	rk_each (move, &reflow->moves) {
		if (move->old_line != line) {
			line = move->old_line;
			follows = reflow->kept >= MERELY_REFORMATTED ||
				  (move->reflowed && !is_unchanged(d->lines, line));
			if (follows && rk_low(line) != from->text.first)
				d->lines->old.partners[from->file][rk_low(line) - 1] =
					move->new_line;
		}
		if (follows && move->reflowed)
			reflow->moves.data[kept++] = *move;
	}
	reflow->moves.len = kept;
}

void rk_definitions_pair(struct rk_definitions *d, uint32_t old, uint32_t new)
{
	struct rk_placed_definition *from = &d->old.list.data[old], *to = &d->new.list.data[new];
	if (from->sought)
		return;
	from->sought = true;
	from->partner = new;
	to->partner = old;
	uint64_t *partners = d->lines->old.partners[from->file];
	partners[from->text.first - 1] = rk_pair(to->file, to->text.first);
	if (d->options.disabled[RK_STAGE_FUNCTION_LINES])
		return;
	RK_SCRATCH scratch = {0};
	rk_keys old_lines = {0}, new_lines = {0};
	struct rk_text old_text = code_of(&scratch, &d->lines->old, from, &old_lines),
		       new_text = code_of(&scratch, &d->lines->new, to, &new_lines);
	// The first lines belong together whatever they say.
	new_text.hash[0] = old_text.hash[0];
	struct rk_diff diff = rk_diff_init(&scratch, &old_text, &new_text);
	rk_diff_in_order(&diff);
	if (!d->options.disabled[RK_STAGE_MOVED_LINES])
		rk_diff_moved(&diff);
	if (!d->options.disabled[RK_STAGE_EDITED_LINES])
		rk_diff_edited(&diff, d->options.metric);
	for (uint32_t i = 0; i < old_lines.len; i++) {
		uint64_t *partner = &partners[rk_low(old_lines.data[i]) - 1];
		if (diff.to_new[i] != RK_NONE)
			*partner = new_lines.data[diff.to_new[i]];
		else if (rk_definition_at(&d->new, *partner) == new)
			*partner = 0;
	}
	if (!d->options.disabled[RK_STAGE_EDITED_LINES])
		follow_tokens(d, from, &old_lines, &new_lines);
}

// The bytes of the old definition's lines that went to each new one, and in all. Short lines are
// too common to say much.
struct votes {
	struct rk_map ids;
	RK_VEC(struct vote) list;
	size_t all;
};

struct vote {
	uint32_t definition;
	size_t bytes;
};

static struct votes count_votes(struct rk_arena *arena, const struct rk_definitions *d,
				const struct rk_placed_definition *from)
{
	struct votes votes = {0};
	for (uint32_t number = from->text.first; number <= from->text.last; number++) {
		char buffer[80];
		uint64_t line = rk_pair(from->file, number);
		size_t bytes =
			rk_text_squeeze(rk_line_text(&d->lines->old, line), buffer, sizeof(buffer))
				.len;
		uint32_t to = rk_definition_at(&d->new, rk_line_partner(&d->lines->old, line));
		votes.all += bytes;
		if (to == RK_NONE)
			continue;
		uint32_t id = rk_map_number(arena, &votes.ids, to);
		if (id == votes.list.len)
			rk_push(arena, &votes.list, (struct vote){to, 0});
		votes.list.data[id].bytes += bytes;
	}
	return votes;
}

// A namesake in another file is a stranger, unless it got lines or is the only one there is.
static uint32_t best_namesake(const struct rk_definitions *d,
			      const struct rk_placed_definition *from, const struct votes *votes)
{
	uint64_t name = rk_str_hash(from->text.name);
	uint32_t best = RK_NONE, first = rk_map_get(&d->new.by_name, name),
		 left = MAX_DEFINITION_NAMESAKES;
	size_t most = 0;
	rk_each (vote, &votes->list) {
		if (vote->bytes > most &&
		    rk_str_equal(d->new.list.data[vote->definition].text.name, from->text.name)) {
			most = vote->bytes;
			best = vote->definition;
		}
	}
	if (best != RK_NONE || first == RK_NONE)
		return best;
	if (d->new.list.data[first].namesake == RK_NONE &&
	    d->old.list.data[rk_map_get(&d->old.by_name, name)].namesake == RK_NONE)
		return first;
	for (uint32_t n = first; n != RK_NONE && left--; n = d->new.list.data[n].namesake)
		if (d->new.list.data[n].file == d->lines->new_file[from->file] &&
		    d->new.list.data[n].partner == RK_NONE)
			best = n;
	return best;
}

// The definition with a new name that got the most of the old one, if that is a third or more.
static uint32_t best_heir(const struct rk_definitions *d, const struct votes *votes)
{
	struct vote best = {RK_NONE, votes->all / 3};
	rk_each (vote, &votes->list) {
		const struct rk_placed_definition *to = &d->new.list.data[vote->definition];
		if (vote->bytes > best.bytes && !rk_definitions_have(&d->old, to->text.name))
			best = *vote;
	}
	return best.definition;
}

uint32_t rk_definitions_seek(struct rk_definitions *d, uint32_t old)
{
	struct rk_placed_definition *from = &d->old.list.data[old];
	if (from->sought)
		return from->partner;
	RK_SCRATCH scratch = {0};
	struct votes votes = count_votes(&scratch, d, from);
	uint32_t new = best_namesake(d, from, &votes);
	if (new == RK_NONE && !d->options.disabled[RK_STAGE_RENAMES])
		new = best_heir(d, &votes);
	if (new != RK_NONE)
		rk_definitions_pair(d, old, new);
	from->sought = true;
	return new;
}
