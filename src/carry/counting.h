// Turns a carry's match into its flow profile.
#pragma once

#include "carry/carry.h"

RK_CHECKED struct rk_error *rk_carry_count(struct rk_carry *carry);
