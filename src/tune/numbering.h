// The numbers that a compiler gives to a file's lines, and whether the program can see them.
#pragma once

#include "tune/stand_in.h"

// Whether they may differ from a count of the newlines, as after `#line`.
bool rk_has_own_numbers(struct rk_str text);
// That of the line with `offset`. Every `#line` before it is taken to be in force.
uint32_t rk_number_at(struct rk_str text, uint32_t offset);
// Whether the file would make another program if its lines moved, apart from assert's messages.
// It writes over the stand-in, and into `folder`.
RK_CHECKED struct rk_error *rk_shows_numbers(const char *folder, const struct rk_compile *compile,
					     struct rk_str source,
					     const struct rk_stand_in *stand_in, bool *out);
