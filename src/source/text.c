#include "source/text.h"

// Only this much of a line goes into its hash.
enum {
	HASHED_BYTES = 1024
};

struct rk_str rk_text_squeeze(struct rk_str line, char *buffer, size_t size)
{
	size_t len = 0;
	for (size_t i = 0; i < line.len && len < size; i++) {
		buffer[len] = line.data[i];
		len += (uint8_t)line.data[i] > ' ';
	}
	return (struct rk_str){buffer, len};
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

// An x starts a number in hex.
static bool may_end_name(char c)
{
	return c == '_' || ((unsigned)((c | 0x20) - 'a') < 26 && c != 'x');
}

// Generators number their labels and functions anew each time. Such a name makes a line unique and
// would anchor it to the wrong partner, so all numbers of several digits within a name are alike.
static uint32_t hash_line(struct rk_str line)
{
	while (line.len >= 8 && memcmp(line.data, "        ", 8) == 0)
		line = rk_str_skip(line, 8);
	line = rk_str_head(line, HASHED_BYTES);
	char buffer[HASHED_BYTES];
	size_t len = 0;
	for (size_t i = 0; i < line.len; i++) {
		char c = line.data[i];
		if (is_digit(c) && i && i + 1 < line.len && is_digit(line.data[i + 1]) &&
		    may_end_name(line.data[i - 1])) {
			c = '#';
			while (i + 1 < line.len && is_digit(line.data[i + 1]))
				i++;
		}
		// A branch here would be mispredicted at every word.
		buffer[len] = c;
		len += (uint8_t)c > ' ';
	}
	if (!len)
		return 0;
	uint32_t hash = (uint32_t)rk_str_hash((struct rk_str){buffer, len});
	return hash ? hash : 1;
}

// Returns the number of lines, and stores them if `lines` is given.
static uint32_t split(struct rk_str bytes, bool has_cr, struct rk_str *lines)
{
	uint32_t count = 0;
	for (struct rk_str line; count < INT32_MAX && rk_str_next_line(&bytes, &line);) {
		const char *cr;
		do {
			cr = has_cr ? memchr(line.data, '\r', line.len) : NULL;
			struct rk_str piece =
				cr ? rk_str_head(line, (size_t)(cr - line.data)) : line;
			line = rk_str_skip(line, piece.len + 1);
			if (lines)
				lines[count] = piece;
			count++;
		} while (cr);
	}
	return count;
}

struct rk_text rk_text_split_unhashed(struct rk_arena *arena, struct rk_str bytes)
{
	bytes = rk_str_skip_bom(bytes);
	bool has_cr = bytes.len && memchr(bytes.data, '\r', bytes.len);
	struct rk_text text = {.num_lines = split(bytes, has_cr, NULL)};
	text.lines = rk_arena_array(arena, struct rk_str, text.num_lines);
	text.hash = rk_arena_array(arena, uint32_t, text.num_lines);
	split(bytes, has_cr, text.lines);
	return text;
}

void rk_text_hash_lines(struct rk_text *text, uint32_t first, uint32_t count)
{
	for (uint32_t i = first; i < text->num_lines && i - first < count; i++)
		text->hash[i] = hash_line(text->lines[i]);
}

struct rk_text rk_text_split(struct rk_arena *arena, struct rk_str bytes)
{
	struct rk_text text = rk_text_split_unhashed(arena, bytes);
	rk_text_hash_lines(&text, 0, text.num_lines);
	return text;
}

size_t rk_text_token_length(struct rk_str text)
{
	size_t len = 1;
	char first = *text.data;
	if (first == '"' || first == '\'') {
		while (len < text.len && text.data[len] != first)
			len += text.data[len] == '\\' ? 2 : 1;
		return RK_MIN(len + 1, text.len);
	}
	bool is_number = is_digit(first);
	while (rk_text_is_word_byte(first) && len < text.len &&
	       (rk_text_is_word_byte(text.data[len]) || (is_number && text.data[len] == '\'')))
		len++;
	return len;
}
