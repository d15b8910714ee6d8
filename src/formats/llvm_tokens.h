// The words of LLVM's IR as text.
#pragma once

#include "base/str.h"

// Takes the next token off `text`: a word or number, a name with its % @ ! or #, a quoted string,
// or one mark. It is empty at the end.
struct rk_str rk_llvm_token(struct rk_str *text);
// The bytes that a token stands for, without its sign, quotes and escapes.
const char *rk_llvm_unquote(struct rk_arena *arena, struct rk_str token);
// The token behind the first one that is `word`; empty if there is none.
struct rk_str rk_llvm_token_after(struct rk_str text, const char *word);
// A decimal number, which may be negative. False if the token is none.
bool rk_llvm_number(struct rk_str token, uint64_t *out);
