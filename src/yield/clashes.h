// Which of a task's loads and stores may meet the same memory as those of another task.
#pragma once

#include "yield/footprint.h"

// What the whole binary says of its variables.
struct rk_variables {
	const struct rk_binary *binary;
	// [data symbol + 1] whether the variable's address is formed anywhere, so that a pointer
	// may lead to it. The first entry is for all that lies before the first symbol.
	bool *pointed_to;
};

struct rk_variables rk_variables_scan(struct rk_arena *arena, const struct rk_task_code *program);
// The name of the variable that the access is known to go to, or NULL.
const char *rk_variable_touched(const struct rk_variables *variables,
				const struct rk_footprint *footprint, const struct rk_touch *touch);

// Returns, by touch, another one that clashes with it, or RK_NONE. A store may clash with itself.
// Tasks that have no index each have a context of their own.
uint32_t *rk_find_clashes(struct rk_arena *arena, const struct rk_variables *variables,
			  struct rk_footprint *footprint, bool has_index);
