#include "tune/files.h"

struct rk_str rk_str_replace(struct rk_arena *arena, struct rk_str text, const char *old,
			     const char *new)
{
	struct rk_bytes result = {.arena = arena};
	for (const char *at; text.len && (at = memmem(text.data, text.len, old, strlen(old)));) {
		rk_put_str(&result, rk_str_head(text, (size_t)(at - text.data)));
		rk_put_str(&result, rk_str(new));
		text = rk_str_skip(text, (size_t)(at - text.data) + strlen(old));
	}
	rk_put_str(&result, text);
	return (struct rk_str){rk_str_dup(arena, rk_bytes_str(&result)), result.list.len};
}
