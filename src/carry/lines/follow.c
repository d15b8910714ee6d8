// Works out the move of a function, or of a place in it, when it is first asked for.
// A function is found in the new build by its name, and in the new sources by its definition. Each
// fills in for the other: a new declaration leads to a changed mangled name, and a known name to
// the right one of several overloads.
#include "carry/lines/steps.h"

#include "base/tuned.h"
#include "binary/name.h"
#include "match/pairs.h"

#define MANGLED "_Z* _R*"

// The old and new offsets or discriminators of the clues that pair, sorted.
static rk_keys find_anchors(struct rk_arena *arena, const struct rk_clues *old,
			    const struct rk_clues *new)
{
	rk_keys pairs = rk_clues_pair(arena, old, new);
	rk_each (pair, &pairs)
		*pair = rk_pair((uint32_t)old->places.data[rk_high(*pair)],
				(uint32_t)new->places.data[rk_low(*pair)]);
	pairs.len = rk_keys_unique(pairs.data, pairs.len);
	return pairs;
}

// A value moves as far as the nearest anchor at or below it, unless that takes it past the next.
static bool follow_anchors(const rk_keys *anchors, uint32_t *value)
{
	if (rk_keys_find(anchors->data, anchors->len, rk_pair(*value, *value)) != RK_NONE)
		return true;
	uint32_t above = rk_keys_lower_bound(anchors->data, anchors->len, rk_pair(*value + 1, 0));
	uint64_t below = above ? anchors->data[above - 1] : 0;
	bool anchored = *value == rk_high(below);
	*value += rk_low(below) - rk_high(below);
	return anchored || above == anchors->len || *value < rk_low(anchors->data[above]) ||
	       rk_low(anchors->data[above]) < rk_low(below);
}

static rk_keys anchor_calls(struct rk_arena *arena, const struct rk_move *move)
{
	RK_SCRATCH scratch = {0};
	struct rk_clues old = {0}, new = {0};
	rk_each (mark, &move->old->marks)
		rk_clues_add(&scratch, &old, mark->callee, mark->site.offset);
	rk_each (mark, &move->new->marks)
		rk_clues_add(&scratch, &new, mark->callee, mark->site.offset);
	return find_anchors(arena, &old, &new);
}

// Among namesakes, the one in the file that the old one's became.
static const struct rk_source_function *same_name(const struct rk_moves *moves,
						  const struct rk_source_function *old)
{
	const struct rk_line_map *lines = moves->definitions.lines;
	const struct rk_source_function *functions = moves->new.functions.data;
	if (old->numbered && moves->siblings) {
		uint32_t sibling = moves->siblings[old - moves->old.functions.data];
		return sibling == RK_NONE ? NULL : &functions[sibling];
	}
	uint32_t first =
		moves->new.functions.len ? rk_catalog_find(&moves->new, old->name) : RK_NONE;
	for (uint32_t f = first; f != RK_NONE; f = functions[f].namesake)
		if (rk_high(functions[f].declared) == lines->new_file[rk_high(old->declared)])
			return &functions[f];
	bool unique = first != RK_NONE && functions[first].namesake == RK_NONE &&
		      moves->old.functions.data[rk_catalog_find(&moves->old, old->name)].namesake ==
			      RK_NONE;
	return unique ? &functions[first] : NULL;
}

// Of the new build's functions that `index` lists under `key`, the one with a name that the old
// build lacks and that is most like the old function's.
static const struct rk_source_function *most_alike(const struct rk_moves *moves,
						   const struct rk_source_function *old,
						   const rk_keys *index, uint32_t key,
						   uint64_t place)
{
	const struct rk_source_function *best = NULL;
	double most = -1;
	uint32_t first = rk_keys_lower_bound(index->data, index->len, rk_pair(key, 0));
	for (uint32_t i = first;
	     i < RK_MIN(index->len, first + MAX_NAME_CANDIDATES) && rk_high(index->data[i]) == key;
	     i++) {
		const struct rk_source_function *new =
			&moves->new.functions.data[rk_low(index->data[i])];
		// A place without a line is a whole file.
		if ((rk_low(place) ? new->declared != place
				   : rk_high(new->declared) != rk_high(place)) ||
		    rk_catalog_find(&moves->old, new->name) != RK_NONE)
			continue;
		double similarity = rk_similarity(moves->definitions.options.metric,
						  rk_str(old->name), rk_str(new->name));
		if (similarity > most) {
			most = similarity;
			best = new;
		}
	}
	return best;
}

// Whether the symbol is that of the function, or of a lambda or local class in it.
static bool names_function(const char *symbol, struct rk_str name)
{
	RK_SCRATCH scratch = {0};
	const char *text = rk_name_demangle(&scratch, symbol), *word = rk_str_dup(&scratch, name);
	for (const char *at = text; (at = strstr(at, word)); at++)
		if ((at == text || strchr(":~", at[-1])) && at[name.len] &&
		    strchr("(<[", at[name.len]))
			return true;
	return false;
}

// The symbol with one identifier in place of another. A mangled one has each after its length, but
// the same letters may also be those of a namespace or class, or lie inside a longer name.
static const char *respell(struct rk_arena *arena, const char *symbol, struct rk_str from,
			   struct rk_str to)
{
	struct rk_str stem = rk_name_stem(symbol);
	if (rk_str_equal(stem, from))
		return rk_format(arena, "%.*s%s", RK_STR_ARG(to), symbol + stem.len);
	if (!rk_is_among(symbol, MANGLED) || rk_str_equal(from, to))
		return symbol;
	const char *word = rk_format(arena, "%zu%.*s", from.len, RK_STR_ARG(from));
	for (const char *at = symbol; (at = strstr(at, word)); at++) {
		const char *changed = rk_format(arena, "%.*s%zu%.*s%s", (int)(at - symbol), symbol,
						to.len, RK_STR_ARG(to), at + strlen(word));
		if (names_function(changed, to))
			return changed;
	}
	return symbol;
}

// Whether the name stands before a parenthesis, ahead of any body in that line.
static bool opens_list(struct rk_str line, struct rk_str name)
{
	bool is_after_name = false, has_list = false;
	for (size_t length; line.len; line = rk_str_skip(line, length)) {
		length = RK_MAX(rk_text_token_length(line), 1);
		if (is_after_name && *line.data == '(')
			return true;
		if (has_list && *line.data == '{')
			break;
		has_list |= *line.data == '(';
		if (*line.data != ' ' && *line.data != '\t')
			is_after_name = rk_str_equal(rk_str_head(line, length), name);
	}
	return false;
}

// Where the function is declared now, by the sources alone.
static uint64_t follow_declaration(struct rk_moves *moves, const struct rk_source_function *old)
{
	struct rk_definitions *d = &moves->definitions;
	uint32_t definition = rk_definition_at(&d->old, old->declared);
	if (definition != RK_NONE && rk_definitions_seek(d, definition) == RK_NONE)
		return 0;
	uint64_t declared = rk_line_partner(&d->lines->old, old->declared);
	// An edited first line is taken to be as far above the first line that is left as it was.
	for (uint32_t m = 0; !declared && m < old->marks.len; m++) {
		const struct rk_mark *mark = &old->marks.data[m];
		uint64_t line = rk_line_partner(&d->lines->old, mark->line);
		if (rk_low(line) > mark->site.offset)
			declared = line - mark->site.offset;
	}
	return declared;
}

static void compare_sources(struct rk_moves *moves, struct rk_move *move)
{
	struct rk_definitions *d = &moves->definitions;
	const struct rk_source_function *old = move->old;
	uint32_t from = rk_definition_at(&d->old, old->declared);
	if (move->new) {
		uint32_t to = rk_definition_at(&d->new, move->new->declared);
		if (from != RK_NONE && to != RK_NONE &&
		    d->old.list.data[from].text.first == rk_low(old->declared))
			rk_definitions_pair(d, from, to);
	}
	move->declared = follow_declaration(moves, old);
	if (!move->new && move->declared && !d->options.disabled[RK_STAGE_RENAMES])
		move->new = most_alike(moves, old, &moves->new.by_declaration,
				       rk_catalog_line_hash(move->declared), move->declared);
	if (move->new)
		move->declared = move->new->declared;
	move->definition = rk_definition_at(&d->new, move->declared);
	if (move->new || from == RK_NONE || move->definition == RK_NONE)
		return;
	// A pack names its definitions by their symbols. The source may show another name first, as
	// that of a macro, or of another function in the same line.
	const struct rk_definition *before = &d->old.list.data[from].text;
	struct rk_str name = d->new.list.data[move->definition].text.name;
	if (!opens_list(
		    rk_line_text(&d->lines->old, rk_pair(rk_high(old->declared), before->first)),
		    name))
		move->name = respell(moves->arena, old->name, before->name, name);
}

// For a numbered function that no new build has a partner for. Without one, the sources must tell.
static bool keeps_a_number(struct rk_moves *moves, struct rk_move *move)
{
	if (moves->definitions.options.disabled[RK_STAGE_RENAMES])
		return true;
	if (!moves->siblings)
		return rk_move_renumber(moves, move);
	return !rk_name_has_ordinal(move->name) ||
	       rk_catalog_find(&moves->new, move->name) == RK_NONE;
}

const struct rk_move *rk_move_of(struct rk_moves *moves, uint32_t old_function)
{
	struct rk_move *move = &moves->list[old_function];
	if (move->old)
		return move;
	const struct rk_line_map *lines = moves->definitions.lines;
	const struct rk_source_function *old = &moves->old.functions.data[old_function];
	*move = (struct rk_move){
		.old = old, .new = same_name(moves, old), .name = old->name, .definition = RK_NONE};
	uint32_t file = lines->new_file[rk_high(old->declared)];
	bool compared = rk_line_has_text(&lines->old, old->declared) &&
			(!move->new || rk_line_has_text(&lines->new, move->new->declared));
	if (compared)
		compare_sources(moves, move);
	// A file that is missing from the new tree may be one that the build generates.
	compared &= move->declared || (file != RK_NONE && lines->new.partners[file]);
	if (!compared && !move->new && file != RK_NONE &&
	    !moves->definitions.options.disabled[RK_STAGE_RENAMES] &&
	    !rk_str_starts(rk_str(lines->old.files[rk_high(old->declared)].path), "/usr/"))
		move->new = most_alike(moves, old, &moves->new.by_key, old->key, rk_pair(file, 0));
	if (!compared && move->new)
		move->anchors = anchor_calls(moves->arena, move);
	if (move->new)
		move->name = move->new->name;
	// Its counts must not go to the sibling that has its number now.
	if (old->numbered && !move->new && !keeps_a_number(moves, move)) {
		compared = true;
		move->declared = 0;
	}
	move->fate = compared && !move->declared	  ? RK_UNMATCHED
		     : strcmp(move->name, old->name) != 0 ? RK_BY_DEFINITION
		     : compared				  ? RK_BY_NAME
							  : RK_UNCOMPARED;
	return move;
}

static struct rk_clues line_clues(struct rk_arena *arena, const struct rk_line_side *side,
				  rk_marks marks, bool by_text)
{
	struct rk_clues clues = {0};
	rk_each (mark, &marks) {
		char buffer[CLUE_BYTES];
		struct rk_str text = rk_str_skip(rk_line_text(side, mark->line), mark->column - 1);
		rk_clues_add(arena, &clues, mark->callee, mark->site.discriminator);
		if (by_text && text.len)
			rk_clues_add(arena, &clues,
				     rk_str_hash(rk_text_squeeze(text, buffer, sizeof(buffer))),
				     mark->site.discriminator);
	}
	return clues;
}

// The parts of a line are known by what they call and, if the line was edited, by their text.
static bool move_discriminator(struct rk_moves *moves, const struct rk_move *move,
			       uint32_t old_offset, struct rk_site *site)
{
	const struct rk_line_map *lines = moves->definitions.lines;
	rk_marks old = rk_marks_at(move->old, old_offset),
		 new = rk_marks_at(move->new, site->offset);
	if (!old.len || !new.len || site->discriminator > rk_last(&old)->site.discriminator)
		return true;
	uint32_t id = rk_map_number(moves->arena, &moves->discriminators,
				    rk_pair((uint32_t)(move - moves->list), old_offset));
	if (id == moves->anchors.len) {
		RK_SCRATCH scratch = {0};
		bool edited = !rk_lines_equal(lines, old.data->line, new.data->line);
		struct rk_clues from = line_clues(&scratch, &lines->old, old, edited),
				to = line_clues(&scratch, &lines->new, new, edited);
		rk_push(moves->arena, &moves->anchors, find_anchors(moves->arena, &from, &to));
	}
	return follow_anchors(&moves->anchors.data[id], &site->discriminator);
}

// The line that an offset stands for. A high offset without code is one above the declaration.
static uint64_t line_at(const struct rk_source_function *function, uint32_t offset)
{
	rk_marks marks = rk_marks_at(function, offset);
	return marks.len ? marks.data->line : rk_line_from(function->declared, offset);
}

static struct rk_destination follow_line(struct rk_moves *moves, const struct rk_move *move,
					 struct rk_site site)
{
	const struct rk_definitions *d = &moves->definitions;
	uint64_t old = line_at(move->old, site.offset);
	uint64_t new =
		rk_line_has_text(&d->lines->old, old) ? rk_line_partner(&d->lines->old, old) : old;
	// The first lines of lambdas are often alike, so the diff may have taken another's.
	new = !site.offset && move->declared ? move->declared : new;
	struct rk_destination to = {new && move->declared, site, RK_NONE};
	to.site.offset = rk_line_offset(rk_low(new), rk_low(move->declared));
	// A line that was never inside the definition, as one that it includes, is still its own.
	uint32_t home = rk_definition_at(&d->old, old);
	if (home == RK_NONE || home != rk_definition_at(&d->old, move->old->declared) ||
	    (move->declared && move->definition == RK_NONE))
		return to;
	uint32_t definition = rk_definition_at(&d->new, new);
	if (definition != move->definition) {
		to.found = definition != RK_NONE;
		to.elsewhere = definition;
		if (to.found)
			to.site.offset = rk_line_offset(rk_low(new),
							d->new.list.data[definition].text.first);
	}
	return to;
}

struct rk_destination rk_move_site(struct rk_moves *moves, const struct rk_move *move,
				   struct rk_site site)
{
	struct rk_destination to = {move->fate != RK_UNMATCHED, site, RK_NONE};
	uint64_t declared = move->new ? move->new->declared : move->declared;
	if (rk_site_is_lineless(move->old, site)) {
		to.site.offset = declared ? rk_line_offset(0, rk_low(declared)) : site.offset;
		return to;
	}
	if (move->declared || move->fate == RK_UNMATCHED) {
		to = follow_line(moves, move, site);
	} else {
		to.found = follow_anchors(&move->anchors, &to.site.offset);
		to.site.offset &= RK_MAX_LINE_OFFSET;
	}
	if (to.found && to.elsewhere == RK_NONE && move->new && moves->old.has_discriminators &&
	    moves->new.has_discriminators)
		to.found = move_discriminator(moves, move, site.offset, &to.site);
	return to;
}

const char *rk_definition_symbol(const struct rk_moves *moves, uint32_t definition,
				 const struct rk_move *from)
{
	const struct rk_placed_definition *to = &moves->definitions.new.list.data[definition];
	uint64_t declared = rk_pair(to->file, to->text.first);
	const struct rk_source_function *built =
		most_alike(moves, from->old, &moves->new.by_declaration,
			   rk_catalog_line_hash(declared), declared);
	return built				       ? built->name
	       : rk_is_among(from->old->name, MANGLED) ? NULL
						       : rk_str_dup(moves->arena, to->text.name);
}
