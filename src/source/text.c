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

// Generators number their labels, states and line directives anew each time. Such a number makes a
// line unique and would anchor it to the wrong partner, so all numbers of several digits are alike.
static size_t drop_serial_numbers(char *text, size_t len)
{
	size_t kept = 0;
	for (size_t i = 0; i < len;) {
		size_t run = 0;
		while (i + run < len && is_digit(text[i + run]))
			run++;
		text[kept++] = run > 1 ? '#' : text[i];
		i += run ? run : 1;
	}
	return kept;
}

static uint32_t hash_line(struct rk_str line)
{
	char buffer[HASHED_BYTES];
	struct rk_str squeezed = rk_text_squeeze(line, buffer, sizeof(buffer));
	squeezed.len = drop_serial_numbers(buffer, squeezed.len);
	if (!squeezed.len)
		return 0;
	uint32_t hash = (uint32_t)rk_str_hash(squeezed);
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

struct rk_text rk_text_split(struct rk_arena *arena, struct rk_str bytes)
{
	bytes = rk_str_skip_bom(bytes);
	bool has_cr = bytes.len && memchr(bytes.data, '\r', bytes.len);
	struct rk_text text = {.num_lines = split(bytes, has_cr, NULL)};
	text.lines = rk_arena_array(arena, struct rk_str, text.num_lines);
	text.hash = rk_arena_array(arena, uint32_t, text.num_lines);
	split(bytes, has_cr, text.lines);
	for (uint32_t i = 0; i < text.num_lines; i++)
		text.hash[i] = hash_line(text.lines[i]);
	return text;
}
