// Finds all links, starting from those that are proposed, and works out their scales.
#pragma once

#include "match/functions.h"

// Aligns the links from `first` on, and those that they lead to.
RK_CHECKED struct rk_error *rk_links_explore(struct rk_match *match, uint32_t first);
// Adds links for old code that the scaled links so far have left behind.
RK_CHECKED struct rk_error *rk_links_rehome(struct rk_match *match,
					    const struct rk_newcomers *newcomers);
// Adds links for old lines that are left behind even then, and that stand in another function now.
RK_CHECKED struct rk_error *rk_links_find_pieces(struct rk_match *match,
						 const struct rk_newcomers *newcomers);
void rk_links_scale(struct rk_match *match);
void rk_links_index_exemplars(struct rk_match *match);
