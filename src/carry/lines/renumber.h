// Works out the new names of C++ lambdas, and of what was made for them, from the sources alone.
#pragma once

#include "carry/lines/moves.h"

// Corrects the move of a numbered function when there is no new build: its name, and where a lambda
// is declared. Returns false if the lambda that its name stands for is gone, or cannot be told.
bool rk_move_renumber(struct rk_moves *moves, struct rk_move *move);
// Whether the build's compiler numbers the lambdas of each parameter list apart.
bool rk_numbers_by_type(const struct rk_program *program, bool is_gcc);
