// Lists of words, such as a command's.
#pragma once

#include "base/str.h"

typedef rk_names rk_argv;

// A list of constant words that ends in NULL.
#define RK_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// The first of `words` that passes a test such as rk_str_starts(text, word), or NULL.
const char *rk_words_find(struct rk_str text, const char *const *words,
			  bool (*test)(struct rk_str, const char *));
void rk_argv_add(struct rk_arena *arena, rk_argv *argv, const char *const *words);
// Splits as a shell does at spaces and quotes, and expands nothing.
void rk_argv_split(struct rk_arena *arena, rk_argv *argv, const char *text);
