// What became of each source function of the old build, and of each place in it.
#pragma once

#include "carry/lines/catalog.h"
#include "match/definitions.h"
#include "match/match.h"
#include "source/lambdas.h"

struct rk_move {
	const struct rk_source_function *old; // NULL until the move is worked out
	const struct rk_source_function *new; // NULL unless a new build has it
	enum rk_method fate;
	const char *name;
	uint64_t declared; // in the new sources; 0 if it is gone or was not compared
	uint32_t definition;
	rk_keys anchors; // if it was not compared: old and new offsets of the same calls
};

// The lambdas of an old definition and of its partner.
struct rk_lambda_moves {
	rk_lambda_list old, new;
	uint32_t *partner; // [old] or RK_NONE
};

struct rk_moves {
	struct rk_arena *arena;
	struct rk_catalog old, new; // the new one is empty without a new build
	struct rk_definitions definitions;
	bool flow_sensitive; // the profile's discriminators are
	uint32_t
		*siblings; // [old function] a numbered one's partner or RK_NONE; NULL if not sought
	struct rk_move *list;	      // [old function]
	struct rk_map discriminators; // by old function and offset, an index into `anchors`
	RK_VEC(rk_keys) anchors;
	// For renumber.c.
	bool numbers_by_type;
	struct rk_map lambda_ids; // by old definition, an index into `lambdas`
	RK_VEC(struct rk_lambda_moves *) lambdas;
};

// Whether the site stands for code without a line, which clang gives line 0.
static inline bool rk_site_is_lineless(const struct rk_source_function *function,
				       struct rk_site site)
{
	return site.offset == rk_line_offset(0, rk_low(function->declared)) &&
	       !rk_marks_at(function, site.offset).len;
}
