// Makes candidates of the hot loops and functions, and orders what a search would try on each.
#pragma once

#include "tune/choose.h"

// Adds a choice for each hot function, and gives every candidate its tries. The files' usage must
// be known.
void rk_plan_tries(struct rk_arena *arena, rk_loop_files *files, const struct rk_database *db,
		   rk_choices *choices);
const char *rk_try_name(const struct rk_choice *choice, enum rk_family family,
			const struct rk_try *try);
