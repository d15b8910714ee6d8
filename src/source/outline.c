// Outside functions, a brace opens one if a name and parentheses came since the last semicolon or
// brace. Each branch of an #if starts from the state before it, since branches often open the same
// brace twice.
#include "source/outline.h"

#include <stdio.h>

enum {
	MAX_DELIMITER = 16 // of a raw string, by the C++ standard
};

// What ends the comment or raw string that the text is in; empty outside of those.
struct closer {
	char text[MAX_DELIMITER + sizeof(")\"")];
};

// If `text` starts a raw string, returns the length of its R"DELIMITER( and sets `closer`.
static size_t open_raw_string(struct rk_str text, size_t word, struct closer *closer)
{
	struct rk_str prefix = rk_str_head(text, word), rest = rk_str_skip(text, word);
	if (!rk_str_starts(rest, "\"") ||
	    !(rk_str_is(prefix, "R") || rk_str_is(prefix, "u8R") ||
	      (word == 2 && prefix.data[1] == 'R' && strchr("LuU", *prefix.data))))
		return 0;
	struct rk_str delimiter = rk_str_head(rk_str_skip(rest, 1), MAX_DELIMITER + 1);
	const char *end = memchr(delimiter.data, '(', delimiter.len);
	if (!end)
		return 0;
	snprintf(closer->text, sizeof(closer->text), ")%.*s\"", (int)(end - delimiter.data),
		 delimiter.data);
	return (size_t)(end + 1 - text.data);
}

// Blanks the comments of one line, and the inside of its raw strings.
static void blank_comments(char *line, size_t len, struct closer *closer)
{
	for (size_t i = 0; i < len;) {
		struct rk_str rest = {line + i, len - i};
		size_t step;
		if (*closer->text) {
			size_t size = strlen(closer->text);
			const char *end = memmem(rest.data, rest.len, closer->text, size);
			step = end ? (size_t)(end + size - rest.data) : rest.len;
			if (end)
				*closer->text = 0;
		} else if (*rest.data == '/' && rk_str_starts(rest, "/*")) {
			step = 2;
			*closer = (struct closer){"*/"};
		} else if (*rest.data == '/' && rk_str_starts(rest, "//")) {
			step = rest.len;
		} else {
			size_t word = rk_text_token_length(rest);
			size_t opening = rest.data[word - 1] == 'R'
						 ? open_raw_string(rest, word, closer)
						 : 0;
			step = opening ? opening - word : 0;
			i += word;
			if (!step)
				continue;
		}
		memset(line + i, ' ', step);
		i += step;
	}
}

struct rk_text rk_text_without_comments(struct rk_arena *arena, const struct rk_text *text)
{
	size_t size = 0;
	for (uint32_t i = 0; i < text->num_lines; i++)
		size += text->lines[i].len + 1;
	char *bytes = rk_arena_array(arena, char, size), *at = bytes;
	struct closer closer = {0};
	for (uint32_t i = 0; i < text->num_lines; i++) {
		struct rk_str line = text->lines[i];
		blank_comments(memcpy(at, line.data, line.len), line.len, &closer);
		at += line.len;
		*at++ = '\n';
	}
	return rk_text_split(arena, (struct rk_str){bytes, size});
}

struct state {
	uint32_t braces, parentheses;	      // braces count only inside a function
	struct rk_definition candidate, word; // `word` is the last token, if it was a name
	bool settled;			      // later names with parentheses are not the function's
	bool is_namespace;
	bool assigns; // a brace would start an initial value
};

static bool is_keyword(struct rk_str word)
{
	return rk_str_among(
		word, "__attribute__ __declspec alignas decltype noexcept requires throw asm");
}

static void take_outer_token(struct state *s, struct rk_str token, uint32_t line)
{
	struct rk_definition word = s->word;
	s->word = (struct rk_definition){0};
	char c = *token.data;
	bool is_label = rk_str_is(token, "public") || rk_str_is(token, "private") ||
			rk_str_is(token, "protected");
	if (c == ';' || (is_label && !s->parentheses)) {
		*s = (struct state){0};
	} else if (c == '(' ||
		   (c == '{' && (s->parentheses || s->assigns || (s->settled && word.first)))) {
		if (!s->parentheses++ && word.first && !s->settled)
			s->candidate = word;
	} else if (s->parentheses) {
		s->parentheses -= c == ')' || c == '}';
	} else if (c == '{' || c == '}') {
		*s = c == '{' && s->candidate.first && !s->is_namespace
			     ? (struct state){.braces = 1, .candidate = s->candidate}
			     : (struct state){0};
	} else if (rk_str_is(token, "operator")) {
		s->candidate = (struct rk_definition){token, line, 0};
		s->settled = true;
	} else if (rk_str_is(token, "namespace") || rk_str_is(token, "class")) {
		*s = (struct state){.is_namespace = c == 'n'};
	} else if (rk_str_is(token, ":")) {
		s->settled = s->candidate.first;
	} else if (c == '=' || c == '>') {
		s->assigns = c == '=' && !s->settled;
	} else if (rk_text_is_word_byte(c) && !is_keyword(token) &&
		   !(s->settled && (rk_str_is(token, "const") || rk_str_is(token, "override")))) {
		s->word = (struct rk_definition){token, line, 0};
	}
}

static struct rk_str next_token(struct rk_str *line)
{
	while (line->len && (uint8_t)*line->data <= ' ')
		*line = rk_str_skip(*line, 1);
	struct rk_str token = rk_str_head(*line, rk_str_starts(*line, "::") ? 2
						 : line->len ? rk_text_token_length(*line)
							     : 0);
	*line = rk_str_skip(*line, token.len);
	return token;
}

struct rk_outline rk_outline_find(struct rk_arena *arena, const struct rk_text *text)
{
	RK_SCRATCH scratch = {0};
	struct rk_outline outline = {0};
	struct state s = {0};
	RK_VEC(struct state) conditions = {0};
	bool continued = false; // the line belongs to a directive above
	for (uint32_t number = 1; number <= text->num_lines; number++) {
		struct rk_str line = rk_text_line(text, number), rest = line;
		struct rk_str token = next_token(&rest);
		if (!continued && rk_str_is(token, "#")) {
			struct rk_str directive = next_token(&rest);
			if (rk_str_starts(directive, "if"))
				rk_push(&scratch, &conditions, s);
			else if (conditions.len && rk_str_starts(directive, "el"))
				s = *rk_last(&conditions);
			else if (conditions.len && rk_str_is(directive, "endif"))
				conditions.len--;
		}
		if (continued || rk_str_is(token, "#")) {
			continued = rk_str_ends(line, "\\");
			continue;
		}
		for (; token.len; token = next_token(&rest)) {
			if (!s.braces) {
				take_outer_token(&s, token, number);
			} else if (*token.data == '{') {
				s.braces++;
			} else if (*token.data == '}' && !--s.braces) {
				// Two branches of an #if may both close it.
				while (outline.list.len &&
				       rk_last(&outline.list)->first >= s.candidate.first)
					outline.list.len--;
				s.candidate.last = number;
				rk_push(arena, &outline.list, s.candidate);
				s = (struct state){0};
			}
		}
	}
	return outline;
}

uint32_t rk_outline_at(const struct rk_outline *outline, uint32_t line)
{
	uint32_t low = rk_bisect(item, &outline->list, item->first <= line);
	return low && line <= outline->list.data[low - 1].last ? low - 1 : RK_NONE;
}
