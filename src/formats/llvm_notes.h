// Notes from LLVM's IR as text, once it is instrumented: what -print-after=pgo-instr-gen dumps, or
// what clang's front end emits with -fprofile-instr-generate.
#pragma once

#include "model/notes/notes.h"

// Reads one module into notes of its own, for rk_notes_join. They do not point into `text`. A
// module may well have no instrumented function.
RK_CHECKED struct rk_error *rk_llvm_notes_parse(struct rk_arena *arena, const char *path,
						struct rk_str text, struct rk_notes *out);
