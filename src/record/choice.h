// Which of a recording's modules a profile is made of.
#pragma once

#include "record/tally.h"

// Whether the user means the module at `path` by `wanted`, which is a path or a bare name.
bool rk_is_called(const char *path, const char *wanted);

// Both return 0 if there is none. Of several builds under one path, they give the earliest that is
// not known to be unreadable.

// The one that did the work.
uint32_t rk_choose_busiest(const struct rk_tally *tally);
// The one that the user named. `chosen` is the answer so far, or 0.
uint32_t rk_choose_named(const struct rk_tally *tally, const char *name, uint32_t chosen);
