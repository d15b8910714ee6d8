// Lets a hint correct what was carried into a function that has changed.
#pragma once

#include "carry/hints.h"

// The hint must have run the function, and have seen into it.
void rk_hint_overrule(const struct rk_hint *hint, uint32_t function, struct rk_evidence *evidence);
