// Pairs the source files of two builds by their paths.
#pragma once

#include "source/similarity.h"
#include "source/tree.h"

// Returns a new file or RK_NONE for each old one.
uint32_t *rk_match_files(struct rk_arena *arena, enum rk_metric metric,
			 const struct rk_source_file *old, uint32_t num_old,
			 const struct rk_source_file *new, uint32_t num_new);
