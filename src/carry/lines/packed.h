// Gives the engine that carries by lines what it needs of the old sources, from a pack alone.
//
// A pack has a hash of every line, but the text of only those with code that ran. Lines that the
// new sources still have get their text back from there. That leaves gaps, so where functions begin
// and end is not read from the text, but from the code that the pack has of them.
#pragma once

#include "match/lines.h"
#include "model/snapshot.h"
#include "source/outline.h"

// The texts have no comments. `new` must still have its own, and `bare` be the same without them.
struct rk_line_side rk_packed_sources(struct rk_arena *arena, const struct rk_snapshot *pack,
				      const struct rk_line_side *new,
				      const struct rk_line_side *bare);
// One for each file.
struct rk_outline *rk_packed_outlines(struct rk_arena *arena, const struct rk_snapshot *pack);
