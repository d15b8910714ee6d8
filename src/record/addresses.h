// A module's counts by address, for when its symbols cannot be had. They are written as BOLT's
// pre-aggregated text, which can be converted later with a file that has the symbols.
#pragma once

#include "record/tally.h"

#include <stdio.h>

RK_CHECKED struct rk_error *rk_addresses_write(FILE *stream, struct rk_tally *tally,
					       uint32_t module);
