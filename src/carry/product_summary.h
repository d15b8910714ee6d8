// Adds the summaries of a product's modules up to one.
#pragma once

#include "carry/summary.h"

// The caller sets each module's names, and its summary and carry. `out` keeps what
// it has in `outside`. It points to the modules.
void rk_summary_of_product(struct rk_arena *arena, struct rk_module_fate *modules, uint32_t count,
			   struct rk_summary *out);
