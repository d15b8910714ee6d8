#include "formats/llvm_tokens.h"

static bool is_word_byte(char c)
{
	return (unsigned)((c | 0x20) - 'a') < 26 || (c >= '0' && c <= '9') || c == '_' ||
	       c == '.' || c == '$' || c == '-';
}

static bool is_sign(char c)
{
	return c == '%' || c == '@' || c == '!' || c == '#';
}

struct rk_str rk_llvm_token(struct rk_str *text)
{
	if (!text->len)
		return *text = rk_str("");
	const char *start = text->data, *end = start + text->len;
	while (start < end && (uint8_t)*start <= ' ')
		start++;
	const char *at = start + (start < end && is_sign(*start));
	if (at < end && *at == '"') {
		const char *close = memchr(at + 1, '"', (size_t)(end - at - 1));
		at = close ? close + 1 : end;
	} else {
		while (at < end && is_word_byte(*at))
			at++;
		at += at == start && at < end;
	}
	*text = (struct rk_str){at, (size_t)(end - at)};
	return (struct rk_str){start, (size_t)(at - start)};
}

const char *rk_llvm_unquote(struct rk_arena *arena, struct rk_str token)
{
	if (!token.len)
		return "";
	token = rk_str_skip(token, is_sign(*token.data));
	if (!rk_str_starts(token, "\""))
		return rk_str_dup(arena, token);
	char *bytes = rk_arena_array(arena, char, token.len), *out = bytes;
	for (size_t i = 1; i + 1 < token.len; i++) {
		uint64_t byte = (uint8_t)token.data[i];
		if (byte == '\\')
			i += rk_str_to_number(rk_str_head(rk_str_skip(token, i + 1), 2), 16, &byte)
				     ? 2
				     : 1;
		*out++ = (char)byte;
	}
	return bytes;
}

struct rk_str rk_llvm_token_after(struct rk_str text, const char *word)
{
	struct rk_str token, wanted = rk_str(word);
	do
		token = rk_llvm_token(&text);
	while (token.len && !rk_str_equal(token, wanted));
	return rk_llvm_token(&text);
}

bool rk_llvm_number(struct rk_str token, uint64_t *out)
{
	bool negative = rk_str_starts(token, "-");
	if (!token.len || !rk_str_to_number(rk_str_skip(token, negative), 10, out))
		return false;
	*out = negative ? -*out : *out;
	return true;
}
