// Functions as compilers and linkers name them: by bare symbol, which several static functions may
// share and of which one function may have several.
#pragma once

#include "binary/binary.h"

struct rk_name_index {
	const struct rk_binary *binary;
	struct rk_strings names;
	// Both list indices into the binary's names.
	struct rk_groups by_name, by_function;
};

struct rk_name_index rk_name_index_of(struct rk_arena *arena, const struct rk_binary *binary);
// The functions that start at a symbol of this name.
rk_ids rk_functions_named(struct rk_arena *arena, const struct rk_name_index *index,
			  struct rk_str name);
bool rk_name_is_shared(const struct rk_name_index *index, const char *name);
rk_names rk_function_names(struct rk_arena *arena, const struct rk_name_index *index,
			   uint32_t function);
// The source file that the function's unit was compiled from, as the compiler was given it; NULL
// without debug information.
const char *rk_function_module(const struct rk_binary *binary, uint32_t function);
// `path` without a leading "./", as clang compares modules.
const char *rk_module_plain(const char *path);

// Whether the name can stand in a file whose fields are separated by blanks.
bool rk_name_is_word(const char *name);
// The function that the symbol is a split-off part of, such as "f" for "f.cold"; else all of it.
struct rk_str rk_name_owner(const char *name);
