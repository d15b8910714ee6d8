// Gets the compiler's notes of a whole build: by running its commands again, each only as far as
// the notes, or from a folder of notes that the build wrote itself.
#pragma once

#include "base/pool.h"
#include "model/notes/notes.h"

// `path` names a compilation database, the folder that holds one, or a folder of notes. `counting`
// says how clang is to instrument, as in struct rk_counter_profile. The result points into the
// pool's arenas as well.
RK_CHECKED struct rk_error *rk_notes_load(struct rk_arena *arena, struct rk_pool *pool,
					  const char *path, uint32_t counting,
					  struct rk_notes *out);
