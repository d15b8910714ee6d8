#include "carry/lines/packed.h"

#include "binary/name.h"

// The new lines, by the hash that they have with their comments.
struct known_lines {
	struct rk_map by_hash; // an index into `lines`
	rk_keys lines;
	const struct rk_line_side *bare;
};

static struct rk_text restore(struct rk_arena *arena, const struct rk_text *packed,
			      const struct known_lines *known)
{
	struct rk_text text = {packed->num_lines,
			       rk_arena_clone(arena, packed->hash, packed->num_lines),
			       rk_arena_array(arena, struct rk_str, packed->num_lines)};
	for (uint32_t i = 0; i < text.num_lines; i++) {
		uint32_t at = rk_map_get(&known->by_hash, packed->hash[i]);
		text.lines[i] = rk_str("");
		if (packed->lines[i].len) {
			struct rk_text alone = {1, &packed->hash[i], &packed->lines[i]};
			alone = rk_text_without_comments(arena, &alone);
			text.lines[i] = rk_text_line(&alone, 1);
			text.hash[i] = rk_text_hash(&alone, 1);
		} else if (packed->hash[i] && at != RK_NONE) {
			text.lines[i] = rk_line_text(known->bare, known->lines.data[at]);
			text.hash[i] = rk_line_hash(known->bare, known->lines.data[at]);
		}
	}
	return text;
}

struct rk_line_side rk_packed_sources(struct rk_arena *arena, const struct rk_snapshot *pack,
				      const struct rk_line_side *new,
				      const struct rk_line_side *bare)
{
	RK_SCRATCH scratch = {0};
	struct known_lines known = {.bare = bare};
	for (uint32_t file = 0; file < new->num_files; file++)
		for (uint32_t line = 1; line <= new->files[file].text.num_lines; line++) {
			uint64_t place = rk_pair(file, line);
			uint32_t at =
				rk_map_number(&scratch, &known.by_hash, rk_line_hash(new, place));
			if (at == known.lines.len)
				rk_push(&scratch, &known.lines, place);
			// A line that is code anywhere is taken for code.
			else if (!rk_line_hash(bare, known.lines.data[at]))
				known.lines.data[at] = place;
		}
	struct rk_source_file *files = rk_arena_clone(arena, pack->files, pack->num_files);
	for (uint32_t file = 0; file < pack->num_files; file++)
		if (files[file].text.num_lines)
			files[file].text = restore(arena, &pack->files[file].text, &known);
	return (struct rk_line_side){pack->num_files, files, NULL};
}

static struct rk_str defined_name(struct rk_arena *arena, const char *symbol)
{
	struct rk_str name = rk_name_split(arena, symbol).base;
	if (rk_str_starts(name, "operator") && name.len > strlen("operator") &&
	    !rk_text_is_word_byte(name.data[strlen("operator")]))
		return rk_str("operator");
	return rk_str_skip(name, rk_str_starts(name, "~"));
}

static void extend(struct rk_definition *definition, const struct rk_scope *scope,
		   const struct rk_position *position)
{
	if (definition && position->file == scope->declared.file)
		definition->last = RK_MAX(definition->last, position->line);
}

static int by_lines(const void *left, const void *right)
{
	const struct rk_definition *a = left, *b = right;
	return a->first != b->first ? RK_COMPARE(a->first, b->first) : RK_COMPARE(b->last, a->last);
}

// Each scope is a copy of a definition, which reaches as far as the code of any copy.
static void add_scopes(struct rk_arena *arena, const struct rk_body *body,
		       struct rk_outline *outlines)
{
	RK_SCRATCH scratch = {0};
	struct rk_definition *found =
		rk_arena_array(&scratch, struct rk_definition, body->num_scopes);
	for (uint32_t s = 1; s < body->num_scopes; s++)
		extend(&found[body->scopes[s].parent], &body->scopes[body->scopes[s].parent],
		       &body->scopes[s].call);
	for (const struct rk_insn *insn = body->insns; insn < body->insns + body->num_insns; insn++)
		extend(&found[insn->scope], &body->scopes[insn->scope], &insn->position);
	for (uint32_t s = 0; s < body->num_scopes; s++) {
		const struct rk_scope *scope = &body->scopes[s];
		if (rk_position_line(&scope->declared))
			rk_push(arena, &outlines[scope->declared.file].list,
				(struct rk_definition){
					rk_str(scope->name), scope->declared.line,
					RK_MAX(found[s].last, scope->declared.line)});
	}
}

// A lambda is part of the function around it. Any other function ends the one before it, whose
// code may have a stray line.
static void separate(struct rk_arena *arena, const struct rk_text *text, struct rk_outline *outline)
{
	rk_vec_sort(&outline->list, by_lines);
	uint32_t kept = 0;
	rk_each (definition, &outline->list) {
		struct rk_definition *before = kept ? &outline->list.data[kept - 1] : NULL;
		const char *symbol = definition->name.data;
		if (definition->first > text->num_lines ||
		    (before && before->first == definition->first))
			continue;
		bool is_inside = before && definition->first <= before->last;
		if (is_inside &&
		    (rk_name_has_ordinal(symbol) || rk_str_starts(definition->name, "operator()")))
			continue;
		if (is_inside)
			before->last = definition->first - 1;
		outline->list.data[kept++] =
			(struct rk_definition){defined_name(arena, symbol), definition->first,
					       RK_MIN(definition->last, text->num_lines)};
	}
	outline->list.len = kept;
}

struct rk_outline *rk_packed_outlines(struct rk_arena *arena, const struct rk_snapshot *pack)
{
	struct rk_outline *outlines = rk_arena_array(arena, struct rk_outline, pack->num_files);
	for (uint32_t f = 0; f < pack->num_functions; f++)
		if (pack->functions[f].body)
			add_scopes(arena, pack->functions[f].body, outlines);
	for (uint32_t file = 0; file < pack->num_files; file++)
		separate(arena, &pack->files[file].text, &outlines[file]);
	return outlines;
}
