// The parts of a function's name: C, C++ or Rust, with what the optimizer appended.
#pragma once

#include "base/str.h"

// For _ZN2ns3BoxIiE3getEi.isra.0 they are "ns::Box<int>", "get", "(int)" and ".isra.0".
struct rk_name_parts {
	struct rk_str space, base, parameters, suffix;
};

// The symbol without a suffix such as .isra.0, .lto_priv.1 or .llvm.123.
struct rk_str rk_name_stem(const char *symbol);
bool rk_name_is_legacy_rust(const char *symbol);
// A hash of a Rust symbol's stem without the hashes of its crates; 0 for any other symbol.
uint64_t rk_name_rust_key(const char *symbol);
// Whether the symbol tells code or a type that has no name from others by a mere number, as for a
// lambda, a closure, or a template's instance for one. Adding another above it changes the number.
bool rk_name_has_ordinal(const char *symbol);
// A hash of the symbol that is the same whatever those numbers are; never 0.
uint64_t rk_name_family(const char *symbol);
// The name as people read it. One that does not demangle stays as it is.
const char *rk_name_demangle(struct rk_arena *arena, const char *symbol);
// Template arguments of the function itself count as parameters.
struct rk_name_parts rk_name_split(struct rk_arena *arena, const char *symbol);

// Whether a user who typed `wanted` meant this function: by its symbol, by BOLT's name/ordinal, or
// by its demangled name with or without namespace, parameters and suffix.
bool rk_name_answers_to(const char *symbol, uint32_t ordinal, const char *wanted);

// Hashes of the base name alone, never 0. A symbol's agrees with that of its name in the source.
uint32_t rk_name_key_of_symbol(const char *symbol);
uint32_t rk_name_key_of_source(const char *name);

// A symbol without its version, or a stub's name without "@PLT".
static inline struct rk_str rk_name_bare(const char *symbol)
{
	return (struct rk_str){symbol, strcspn(symbol, "@")};
}

static inline bool rk_is_among(const char *symbol, const char *words)
{
	return rk_str_among(rk_name_bare(symbol), words);
}
