// What the rewriter learns from a function's name.
#pragma once

#include "binary/binary.h"

// `words` are separated by spaces, and one that ends in * is a prefix. A symbol's version, or the
// "@PLT" of a stub, does not count.
bool rk_is_among(const char *symbol, const char *words);
// A library reaches its own exported functions through stubs. Any other function is itself.
uint32_t rk_behind_stub(const struct rk_binary *binary, uint32_t function);
