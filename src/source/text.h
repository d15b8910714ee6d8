// A source file as lines. Sources are bytes: no encoding is assumed.
#pragma once

#include "base/pool.h"
#include "base/str.h"

// Index i is line i + 1. All zeros is a file that was not found.
struct rk_text {
	uint32_t num_lines;
	uint32_t *hash; // of the line without white space and serial numbers; 0 for a blank line
	struct rk_str *lines; // a snapshot keeps only those with profiled code; the rest are empty
};

// Lines point into `bytes`. They end at LF, CRLF or a lone CR, as they do for compilers.
struct rk_text rk_text_split(struct rk_arena *arena, struct rk_str bytes);

struct rk_text_job {
	struct rk_str bytes;
	struct rk_text *out;
};

// The same for many files, or for long ones. The texts live in the pool.
void rk_text_split_all(struct rk_pool *pool, const struct rk_text_job *jobs, uint32_t count);

// Line `number`, counted from 1; empty if there is none.
static inline struct rk_str rk_text_line(const struct rk_text *text, uint32_t number)
{
	return number - 1 < text->num_lines ? text->lines[number - 1] : rk_str("");
}

static inline uint32_t rk_text_hash(const struct rk_text *text, uint32_t number)
{
	return number - 1 < text->num_lines ? text->hash[number - 1] : 0;
}

// Copies `line` without its white space into `buffer`, as far as it fits.
struct rk_str rk_text_squeeze(struct rk_str line, char *buffer, size_t size);

static inline bool rk_text_is_word_byte(char c)
{
	return (unsigned)((c | 0x20) - 'a') < 26 || (c >= '0' && c <= '9') || c == '_' || c & 0x80;
}

// The length of the token that `text` starts with: a word, a number, a literal, or one byte.
size_t rk_text_token_length(struct rk_str text);
