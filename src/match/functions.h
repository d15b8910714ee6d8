// Pairs old and new functions, one to one.
#pragma once

#include "match/match.h"

// The new functions that no old one has the name of, and where they are declared.
struct rk_newcomers {
	rk_ids functions;
	struct rk_position *declared;
};

// Pairs the functions whose name each build has once.
void rk_match_names(struct rk_match *match);
// Corrects the partners of functions whose names hold mere ordinals. It needs the line map.
RK_CHECKED struct rk_error *rk_match_ordinals(struct rk_match *match, bool *changed);
// Pairs old functions that ran with newcomers. It needs the line map.
RK_CHECKED struct rk_error *rk_match_renamed(struct rk_match *match,
					     const struct rk_newcomers *newcomers);

void rk_match_set_partners(struct rk_match *match, uint32_t old, uint32_t new,
			   enum rk_method method);
// A hash of the name without the suffixes that only make it unique within one build.
uint64_t rk_match_name_key(const char *name);
