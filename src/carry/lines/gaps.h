// Completes a carried profile: first from the hints, then with guesses.
#pragma once

#include "carry/lines/job.h"

// Adds each of the guessed lines that no hint has a count for, and says what the output rests on.
void rk_lines_close_gaps(struct rk_arena *arena, const struct rk_lines_carry_inputs *inputs,
			 const struct rk_profile_line *guesses, uint32_t num_guesses,
			 struct rk_lines_carry *carry);
