#include "formats/gcc/records.h"

#include <libiberty.h>

enum {
	OLDEST_GCC = 12,
	NEWEST_GCC = 16,
};

const struct rk_gcov_kind rk_gcov_kinds[RK_NUM_WATCHES] = {
	[RK_WATCH_INTERVAL] = {1, 4, false}, [RK_WATCH_POWER] = {2, 2, false},
	[RK_WATCH_COMMON] = {3, 3, true},    [RK_WATCH_CALLEE] = {4, 3, true},
	[RK_WATCH_AVERAGE] = {5, 2, false},  [RK_WATCH_BITS] = {6, 1, false},
	[RK_WATCH_ORDER] = {7, 1, false},
};

uint32_t rk_gcov_watch(uint64_t number)
{
	for (uint32_t watch = 0; number && watch < RK_NUM_WATCHES; watch++)
		if (rk_gcov_kinds[watch].number == number)
			return watch;
	return RK_NONE;
}

struct rk_error *rk_gcov_header(struct rk_cursor *in, const char *magic, uint32_t *version,
				uint32_t *stamp)
{
	if (!rk_str_is(rk_cursor_bytes(in, 4), magic))
		return rk_error_new(
			"it does not start as gcc's files for a little-endian target do");
	*version = rk_gcov_word(in);
	*stamp = rk_gcov_word(in);
	rk_gcov_word(in);
	if (in->failed)
		return rk_error_new("its header is cut short");
	// For gcc 12.2 the word spells "B22*", from its highest byte down.
	int major = ((int)(*version >> 24) - 'A') * 10 + (int)(*version >> 16 & 0xff) - '0';
	if (major < OLDEST_GCC || major > NEWEST_GCC)
		return rk_error_new("it is from gcc %d, but only gcc %d to %d are known", major,
				    OLDEST_GCC, NEWEST_GCC);
	return NULL;
}

uint32_t rk_gcov_ident(const char *symbol)
{
	uint32_t ident =
		xcrc32((const unsigned char *)symbol, (int)strlen(symbol) + 1, 0) & INT32_MAX;
	return ident ? ident : 1;
}
