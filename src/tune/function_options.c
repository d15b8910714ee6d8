#include "tune/function_options.h"

#define OPTION(name_, flags_, suits_, ...) {name_, flags_, .suits = RK_SUITS_##suits_, __VA_ARGS__}

const struct rk_function_option rk_function_options[] = {
	OPTION("align-function", NULL, ANY),
	OPTION("unroll", "unroll-loops", LONG_LOOPS, .group = "unroll"),
	OPTION("unroll-all", "unroll-loops,unroll-all-loops", LONG_LOOPS, .group = "unroll"),
	OPTION("scalar", "no-tree-loop-vectorize,no-tree-slp-vectorize", SHORT_LOOPS,
	       .group = "vector"),
	OPTION("vectorize", "tree-loop-vectorize,vect-cost-model=dynamic", LONG_LOOPS,
	       .group = "vector", .level = RK_ONLY_BELOW_O3),
	OPTION("vectorize-always", "tree-loop-vectorize,vect-cost-model=unlimited", LONG_LOOPS,
	       .group = "vector"),
	OPTION("keep-branches", "no-if-conversion,no-if-conversion2", LOPSIDED_ODDS, .group = "if"),
	OPTION("if-convert", "tree-loop-if-convert,no-split-paths", EVEN_ODDS, .group = "if"),
	OPTION("no-threading", "no-thread-jumps,no-split-paths", EVEN_ODDS),
	OPTION("trace", "tracer", LOPSIDED_ODDS),
	OPTION("peel", "peel-loops", SHORT_LOOPS, .level = RK_ONLY_BELOW_O3),
	OPTION("no-peel", "no-peel-loops", SHORT_LOOPS, .level = RK_ONLY_AT_O3),
	OPTION("unswitch", "unswitch-loops,split-loops", LOPSIDED_ODDS, .level = RK_ONLY_BELOW_O3),
	OPTION("no-unswitch", "no-unswitch-loops,no-split-loops", SHORT_LOOPS,
	       .level = RK_ONLY_AT_O3),
	OPTION("align-loops-32", "align-loops=32", LOOPS, .group = "align"),
	OPTION("align-loops-64", "align-loops=64", LONG_LOOPS, .group = "align"),
	OPTION("schedule", "schedule-insns,sched-pressure", LOOPS),
	OPTION("no-pre", "no-tree-pre,no-code-hoisting", ANY),
	OPTION("no-ivopts", "no-ivopts", LOOPS),
	OPTION("simple-layout", "reorder-blocks-algorithm=simple", ANY),
};
const uint32_t rk_num_function_options = RK_LENGTH(rk_function_options);
_Static_assert(RK_LENGTH(rk_function_options) <= 32, "a combination has 32 bits");

uint32_t rk_combination_with(uint32_t combination, uint32_t option)
{
	const char *group = rk_function_options[option].group;
	for (uint32_t i = 0; group && i < rk_num_function_options; i++)
		if (rk_function_options[i].group &&
		    strcmp(rk_function_options[i].group, group) == 0)
			combination &= ~(UINT32_C(1) << i);
	return combination | UINT32_C(1) << option;
}

static const char *append(struct rk_arena *arena, const char *list, const char *item)
{
	return list && item ? rk_format(arena, "%s,%s", list, item) : list ? list : item;
}

const struct rk_option_set *rk_combination_set(struct rk_arena *arena, uint32_t combination)
{
	struct rk_option_set *set = rk_arena_new(arena, struct rk_option_set);
	const char *flags = NULL;
	for (uint32_t i = 0; i < rk_num_function_options; i++)
		if (combination >> i & 1) {
			set->name = append(arena, set->name, rk_function_options[i].name);
			flags = append(arena, flags, rk_function_options[i].flags);
		}
	set->attribute = rk_format(
		arena, "__attribute__((%s))",
		append(arena, combination & RK_ALIGNED_FUNCTION ? "__aligned__(64)" : NULL,
		       flags ? rk_format(arena, " __optimize__(\"%s\")", flags) : NULL));
	return set;
}

bool rk_combination_named(const char *name, uint32_t *out)
{
	*out = 0;
	do {
		struct rk_str word = {name, strcspn(name, ",")};
		uint32_t i = 0;
		while (i < rk_num_function_options && !rk_str_is(word, rk_function_options[i].name))
			i++;
		if (i == rk_num_function_options)
			return false;
		*out |= UINT32_C(1) << i;
		name += word.len;
	} while (*name++);
	return true;
}
