#include "base/str.h"

#include <ctype.h>
#include <md5.h>
#include <stdarg.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t rk_str_hash(struct rk_str str)
{
	return XXH3_64bits(str.data, str.len);
}

struct rk_md5 rk_str_md5(struct rk_str str)
{
	struct rk_md5 md5;
	MD5_CTX context;
	MD5Init(&context);
	MD5Update(&context, (const uint8_t *)(str.data ? str.data : ""), str.len);
	MD5Final((uint8_t *)md5.bytes, &context);
	return md5;
}

char *rk_str_dup(struct rk_arena *arena, struct rk_str str)
{
	char *copy = rk_arena_array(arena, char, str.len + 1);
	return str.len ? memcpy(copy, str.data, str.len) : copy;
}

char *rk_format(struct rk_arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	char *text = rk_arena_array(arena, char, size);
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

bool rk_str_next_line(struct rk_str *text, struct rk_str *line)
{
	if (!text->len)
		return false;
	const char *end = memchr(text->data, '\n', text->len);
	*line = rk_str_head(*text, end ? (size_t)(end - text->data) : text->len);
	*text = rk_str_skip(*text, line->len + 1);
	if (line->len && line->data[line->len - 1] == '\r')
		line->len--;
	return true;
}

struct rk_str rk_str_skip_bom(struct rk_str text)
{
	return rk_str_starts(text, "\xef\xbb\xbf") ? rk_str_skip(text, 3) : text;
}

bool rk_str_to_number(struct rk_str str, unsigned base, uint64_t *out)
{
	uint64_t value = 0;
	for (size_t i = 0; i < str.len; i++) {
		unsigned c = (unsigned char)str.data[i], digit = c - '0';
		if (digit > 9)
			digit = (c | 0x20) - 'a' < 6 ? (c | 0x20) - 'a' + 10 : base;
		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*out = value;
	return str.len > 0;
}

// The key under which `str` is or would be kept: its hash, stepped past any collision.
static uint64_t pool_key(const struct rk_strings *pool, struct rk_str str, uint32_t *id)
{
	for (uint64_t key = rk_str_hash(str);; key++) {
		*id = rk_map_get(&pool->by_hash, key);
		if (*id == RK_NONE || rk_str_is(str, pool->text.data[*id]))
			return key;
	}
}

uint32_t rk_strings_find(const struct rk_strings *pool, struct rk_str str)
{
	uint32_t id;
	pool_key(pool, str, &id);
	return id;
}

uint32_t rk_strings_add(struct rk_arena *arena, struct rk_strings *pool, struct rk_str str)
{
	uint32_t id;
	uint64_t key = pool_key(pool, str, &id);
	if (id != RK_NONE)
		return id;
	rk_push(arena, &pool->text, rk_str_dup(arena, str));
	return rk_map_add(arena, &pool->by_hash, key, pool->text.len - 1);
}

bool rk_str_among(struct rk_str str, const char *words)
{
	for (const char *at = words; *at; at += strspn(at, " ")) {
		struct rk_str word = {at, strcspn(at, " ")};
		at += word.len;
		if (at[-1] == '*' ? rk_str_equal(rk_str_head(str, word.len - 1),
						 rk_str_head(word, word.len - 1))
				  : rk_str_equal(str, word))
			return true;
	}
	return false;
}

const char *rk_str_hex(struct rk_arena *arena, struct rk_str bytes)
{
	char *text = rk_arena_array(arena, char, 2 * bytes.len + 1);
	for (size_t i = 0; i < bytes.len; i++)
		sprintf(text + 2 * i, "%02x", (uint8_t)bytes.data[i]);
	return text;
}

bool rk_str_holds_any(struct rk_str str, const char *const *parts)
{
	while (*parts && !(str.len && memmem(str.data, str.len, *parts, strlen(*parts))))
		parts++;
	return *parts;
}

bool rk_str_next_entry(struct rk_str *text, size_t *number, struct rk_str *line)
{
	if (!*number)
		*text = rk_str_skip_bom(*text);
	while (rk_str_next_line(text, line)) {
		++*number;
		while (line->len && isspace((unsigned char)line->data[0]))
			*line = rk_str_skip(*line, 1);
		while (line->len && isspace((unsigned char)line->data[line->len - 1]))
			line->len--;
		if (line->len && line->data[0] != '#')
			return true;
	}
	return false;
}

bool rk_str_has_control(struct rk_str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (iscntrl((unsigned char)text.data[i]))
			return true;
	return false;
}
