// Pairs the source functions whose names are only ordinals; see match/ordinals.c.
#pragma once

#include "carry/lines/moves.h"

// Sets `moves->siblings`, from the new build. The other functions should have been moved first,
// since that refines the line map.
void rk_moves_pair_siblings(struct rk_moves *moves);
