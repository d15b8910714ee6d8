#include "base/argv.h"

#include <libiberty.h>

const char *rk_words_find(struct rk_str text, const char *const *words,
			  bool (*test)(struct rk_str, const char *))
{
	while (*words && !test(text, *words))
		words++;
	return *words;
}

void rk_argv_add(struct rk_arena *arena, rk_argv *argv, const char *const *words)
{
	for (; *words; words++)
		rk_push(arena, argv, *words);
}

void rk_argv_split(struct rk_arena *arena, rk_argv *argv, const char *text)
{
	char **words = rk_must(buildargv(text));
	for (char **word = words; *word; word++)
		if (**word)
			rk_push(arena, argv, rk_str_dup(arena, rk_str(*word)));
	freeargv(words);
}
