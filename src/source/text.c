#include "source/text.h"

enum {
	HASHED_BYTES = 1024,	   // only this much of a line goes into its hash
	STRETCH_BYTES = 256 << 10, // that one thread takes of a long file at a time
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
static uint32_t split(struct rk_str bytes, struct rk_str *lines)
{
	bool has_cr = bytes.len && memchr(bytes.data, '\r', bytes.len);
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

static void allocate(struct rk_arena *arena, struct rk_text *text)
{
	text->lines = rk_arena_take(arena, text->num_lines, sizeof(*text->lines));
	text->hash = rk_arena_take(arena, text->num_lines, sizeof(*text->hash));
}

static void fill(struct rk_text *text, uint32_t first, struct rk_str bytes)
{
	uint32_t end = first + split(bytes, text->lines + first);
	for (uint32_t i = first; i < end; i++)
		text->hash[i] = hash_line(text->lines[i]);
}

struct rk_text rk_text_split(struct rk_arena *arena, struct rk_str bytes)
{
	bytes = rk_str_skip_bom(bytes);
	struct rk_text text = {.num_lines = split(bytes, NULL)};
	allocate(arena, &text);
	fill(&text, 0, bytes);
	return text;
}

// Some whole lines of a text.
struct stretch {
	struct rk_text *text;
	struct rk_str bytes;
	uint32_t first, num_lines;
};

static void count_stretch(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct stretch *stretch = (struct stretch *)context + item;
	stretch->num_lines = split(stretch->bytes, NULL);
}

static void fill_stretch(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct stretch *stretch = (struct stretch *)context + item;
	if (stretch->num_lines)
		fill(stretch->text, stretch->first, stretch->bytes);
}

static struct rk_str cut_stretch(struct rk_str *bytes)
{
	struct rk_str rest = rk_str_skip(*bytes, STRETCH_BYTES), line;
	rk_str_next_line(&rest, &line);
	struct rk_str stretch = rk_str_head(*bytes, bytes->len - rest.len);
	*bytes = rest;
	return stretch;
}

void rk_text_split_all(struct rk_pool *pool, const struct rk_text_job *jobs, uint32_t count)
{
	RK_SCRATCH scratch = {0};
	RK_VEC(struct stretch) stretches = {0};
	for (uint32_t i = 0; i < count; i++) {
		*jobs[i].out = (struct rk_text){0};
		for (struct rk_str bytes = rk_str_skip_bom(jobs[i].bytes); bytes.len;)
			rk_push(&scratch, &stretches,
				(struct stretch){.text = jobs[i].out,
						 .bytes = cut_stretch(&bytes)});
	}
	rk_pool_run(pool, "counting lines", stretches.len, count_stretch, stretches.data);
	rk_each (stretch, &stretches) {
		stretch->first = stretch->text->num_lines;
		if (stretch->num_lines > INT32_MAX - stretch->first)
			stretch->num_lines = 0;
		stretch->text->num_lines += stretch->num_lines;
	}
	for (uint32_t i = 0; i < count; i++)
		allocate(&rk_pool_caller(pool)->arena, jobs[i].out);
	rk_pool_run(pool, "hashing lines", stretches.len, fill_stretch, stretches.data);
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
