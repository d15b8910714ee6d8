// Pairs the function definitions of two source trees, with no new build to go by. Knowing that two
// belong together finds lines that a diff of whole files cannot.
#pragma once

#include "match/reflow.h"
#include "source/outline.h"

struct rk_placed_definition {
	struct rk_definition text;
	uint32_t file;
	uint32_t partner;  // RK_NONE if it has none, or none yet
	uint32_t namesake; // the next one of this side with the same name
	bool sought;
	struct rk_reflow reflow; // of an old one with a partner
};

struct rk_definition_side {
	RK_VEC(struct rk_placed_definition) list;
	struct rk_outline *outlines; // [file]
	uint32_t *first;	     // [file] in the list
	struct rk_map by_name;
};

struct rk_definitions {
	struct rk_arena *arena;
	struct rk_line_map *lines;
	struct rk_match_options options;
	struct rk_definition_side old, new;
};

// The texts of the map's files must be without comments. `old_outlines` has one for each old
// file, or is NULL if they are to be found in the texts.
struct rk_definitions rk_definitions_find(struct rk_pool *pool, struct rk_line_map *lines,
					  struct rk_outline *old_outlines,
					  const struct rk_match_options *options);
// The definition that holds a line, or RK_NONE.
uint32_t rk_definition_at(const struct rk_definition_side *side, uint64_t line);
// Whether the side defines a function of that name.
bool rk_definitions_have(const struct rk_definition_side *side, struct rk_str name);

// Makes two definitions partners, unless the old one has been dealt with, and pairs their lines
// afresh. Only the old side of the line map is kept up to date.
void rk_definitions_pair(struct rk_definitions *definitions, uint32_t old, uint32_t new);
// The same with the partner that names and lines point to. Returns it, or RK_NONE.
uint32_t rk_definitions_seek(struct rk_definitions *definitions, uint32_t old);
