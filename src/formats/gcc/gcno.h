// gcc's notes of one unit: the .gcno file that -ftest-coverage writes.
#pragma once

#include "model/notes/notes.h"

// `dump` is described in dump.h, and may be empty. The unit gets no key, and as its source the file
// of its first function. `directory` is where the compiler ran.
RK_CHECKED struct rk_error *rk_gcno_parse(struct rk_arena *arena, struct rk_str bytes,
					  struct rk_str dump, struct rk_notes *out,
					  const char **directory);
