// A site is an instruction together with the calls that led to it. One `read` in the C library is
// many sites, and the code that follows is different at each.
#pragma once

#include "memory.h"

// Returns a hash that is the same in every process of a program, and never 0.
uint64_t site_of(struct memory *memory, uint64_t pc, uint64_t stack);
