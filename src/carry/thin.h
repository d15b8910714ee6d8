// Prepares a thin profile for carrying.
#pragma once

#include "carry/carry.h"

// Sets the carry's gain and sample. If the old profile is a thin one, replaces its counts by
// estimates that conserve flow.
void rk_carry_thicken(struct rk_pool *pool, struct rk_carry *carry, bool smooth);
