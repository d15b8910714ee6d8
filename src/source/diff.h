// Pairs the lines of two texts. Each step fills in only what earlier steps left unpaired.
#pragma once

#include "source/similarity.h"
#include "source/text.h"

struct rk_diff {
	const struct rk_text *old, *new;
	uint32_t *to_new, *to_old; // line indices, or RK_NONE
};

struct rk_diff rk_diff_init(struct rk_arena *arena, const struct rk_text *old,
			    const struct rk_text *new);

// Equal lines that kept their order: rare ones as anchors, then the same again between anchors.
void rk_diff_in_order(struct rk_diff *diff);
// Equal lines that moved: unique ones, and the equal lines around them.
void rk_diff_moved(struct rk_diff *diff);
// Edited lines, by similarity within each hunk. Old lines without text are passed over.
void rk_diff_edited(struct rk_diff *diff, enum rk_metric metric);
