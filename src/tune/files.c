#include "tune/files.h"

void rk_bytes_add(struct rk_arena *arena, rk_bytes *bytes, struct rk_str text)
{
	while (bytes->cap <= bytes->len + text.len)
		bytes->data = rk_vec_grow(arena, bytes->data, &bytes->cap, 1);
	if (text.len)
		memcpy(bytes->data + bytes->len, text.data, text.len);
	bytes->len += (uint32_t)text.len;
	bytes->data[bytes->len] = '\0';
}

struct rk_str rk_str_replace(struct rk_arena *arena, struct rk_str text, const char *old,
			     const char *new)
{
	rk_bytes result = {0};
	for (const char *at; text.len && (at = memmem(text.data, text.len, old, strlen(old)));) {
		rk_bytes_add(arena, &result, rk_str_head(text, (size_t)(at - text.data)));
		rk_bytes_add(arena, &result, rk_str(new));
		text = rk_str_skip(text, (size_t)(at - text.data) + strlen(old));
	}
	rk_bytes_add(arena, &result, text);
	return (struct rk_str){result.data, result.len};
}
