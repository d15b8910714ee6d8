// Slices of bytes, and a pool that numbers strings.
#pragma once

#include "base/map.h"
#include "base/vec.h"

#include <string.h>

// Not terminated. Print one with "%.*s" and RK_STR_ARG.
struct rk_str {
	const char *data;
	size_t len;
};

typedef RK_VEC(const char *) rk_names;

#define RK_STR_ARG(str) (int)(str).len, (str).data

static inline struct rk_str rk_str(const char *text)
{
	return (struct rk_str){text, strlen(text)};
}

static inline struct rk_str rk_str_head(struct rk_str str, size_t len)
{
	return (struct rk_str){str.data, RK_MIN(len, str.len)};
}

static inline struct rk_str rk_str_skip(struct rk_str str, size_t len)
{
	len = RK_MIN(len, str.len);
	return (struct rk_str){str.data + len, str.len - len};
}

static inline struct rk_str rk_str_skip_blanks(struct rk_str str)
{
	while (str.len && (*str.data == ' ' || *str.data == '\t'))
		str = rk_str_skip(str, 1);
	return str;
}

static inline bool rk_str_equal(struct rk_str a, struct rk_str b)
{
	return a.len == b.len && (!a.len || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool rk_str_is(struct rk_str str, const char *text)
{
	return rk_str_equal(str, rk_str(text));
}

static inline bool rk_str_starts(struct rk_str str, const char *prefix)
{
	return rk_str_is(rk_str_head(str, strlen(prefix)), prefix);
}

static inline bool rk_str_ends(struct rk_str str, const char *suffix)
{
	return str.len >= strlen(suffix) &&
	       rk_str_is(rk_str_skip(str, str.len - strlen(suffix)), suffix);
}

// `words` are separated by spaces, and one that ends in * is a prefix.
bool rk_str_among(struct rk_str str, const char *words);
// `parts` ends in NULL.
bool rk_str_holds_any(struct rk_str str, const char *const *parts);

// Stored snapshots hold such hashes, so the function is fixed: XXH3, 64 bits, no seed.
uint64_t rk_str_hash(struct rk_str str);

struct rk_md5 {
	char bytes[16];
};

// For comparing with the digests that compilers store.
struct rk_md5 rk_str_md5(struct rk_str str);

char *rk_str_dup(struct rk_arena *arena, struct rk_str str);
// Two small digits for each byte.
const char *rk_str_hex(struct rk_arena *arena, struct rk_str bytes);
RK_PRINTF(2) char *rk_format(struct rk_arena *arena, const char *format, ...);

// Takes the next line off `text`, without its LF or CRLF. False at the end.
bool rk_str_next_line(struct rk_str *text, struct rk_str *line);
// Takes the next line that is neither blank nor a # comment, without blanks at its ends, and counts
// the lines passed. False at the end.
bool rk_str_next_entry(struct rk_str *text, size_t *number, struct rk_str *line);
bool rk_str_has_control(struct rk_str text);
// `text` without a UTF-8 byte order mark.
struct rk_str rk_str_skip_bom(struct rk_str text);
// Reads all of `str` as an unsigned number in base 10 or 16. False if it is none or overflows.
bool rk_str_to_number(struct rk_str str, unsigned base, uint64_t *out);

// All zeros is an empty pool. Ids count from 0 in order of arrival.
struct rk_strings {
	RK_VEC(const char *) text;
	struct rk_map by_hash;
};

uint32_t rk_strings_add(struct rk_arena *arena, struct rk_strings *pool, struct rk_str str);
uint32_t rk_strings_find(const struct rk_strings *pool, struct rk_str str);

// Adds the text, and returns whether it is new there.
static inline bool rk_strings_add_new(struct rk_arena *arena, struct rk_strings *strings,
				      struct rk_str text)
{
	uint32_t before = strings->text.len;
	return rk_strings_add(arena, strings, text) == before;
}
