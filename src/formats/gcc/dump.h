// What gcc prints with -fdump-ipa-profile-details-lineno-asmname. A .gcno file has only the lines
// of each block. The dump adds columns, operations and calls, and the sites that watch values.
//
// It shows each function twice. The first time, blocks have the numbers of the .gcno file:
//
//	;; Function g (g, funcdef_no=3, ...)
//	  <bb 9> [local count: 324914280]:
//	  [a.c:9:68] _44 = p_42(D) (_7);
//
// The second time it is instrumented, and a site's counters are named just before its statement:
//
//	  __gcov_indirect_call.D.23510 = &__gcov4.g[3];
//	  [a.c:9:68] _44 = p_42(D) (_7);
#pragma once

#include "model/notes/notes.h"

// A function's two texts.
struct rk_gcc_texts {
	struct rk_str plain, instrumented;
};

struct rk_gcc_alias {
	struct rk_str name, symbol;
};

struct rk_gcc_dump {
	struct rk_strings symbols;
	RK_VEC(struct rk_gcc_texts) texts; // by symbol
	RK_VEC(struct rk_gcc_alias) aliases;
	rk_borrowed_list borrowed;
};

// The files that one unit names.
struct rk_gcc_files {
	struct rk_arena *arena;
	const char *directory;
	struct rk_strings *paths;
	struct rk_map by_name;
};

// The index of a file's absolute path.
uint32_t rk_gcc_file(struct rk_gcc_files *files, struct rk_str name);

struct rk_gcc_dump rk_gcc_dump_index(struct rk_arena *arena, struct rk_str text);
// Gives a function its operations and sites. `first_target` says where the first arc of each block
// leads. Returns false, and changes nothing, if the texts do not have the function's blocks.
bool rk_gcc_dump_describe(const struct rk_gcc_texts *texts, struct rk_gcc_files *files,
			  const uint32_t *first_target, struct rk_note_function *function);
