// Makes up the values of a site for a given count, in a form that the compiler takes.
#pragma once

#include "model/notes/notes.h"

// How often the site ran, as far as its values tell.
uint64_t rk_site_runs(const struct rk_watched *site);
// The values of `like` in the same proportions. Without it, or if it never ran, values from which
// the compiler concludes nothing.
struct rk_watched rk_site_for(struct rk_arena *arena, enum rk_compiler compiler, uint32_t watch,
			      const struct rk_watched *like, uint64_t count);
// gcc checks values against their blocks' counts, and takes either all of a function's or none. So
// this drops them if the block of one is not known.
void rk_sites_check(enum rk_compiler compiler, const struct rk_note_function *function,
		    struct rk_counter_record *record);
