// A recording's counts by module and address, which take no symbols.
#pragma once

#include "record/tally.h"

struct rk_records rk_tally_addresses(struct rk_arena *arena, const struct rk_tally *tally,
				     enum rk_portion portion);
