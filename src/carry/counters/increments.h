// The counters that an instrumented binary would have counted, had it run as a carry says.
#pragma once

#include "carry/carry.h"
#include "model/notes/notes.h"
#include "model/notes/tables.h"

// The carry's new program is the binary that the tables are from. Their records must be known by
// the keys that they have in the notes, which are of the same sources.
RK_CHECKED struct rk_error *rk_count_increments(const struct rk_carry *carry,
						const struct rk_counter_tables *tables,
						const struct rk_notes *notes,
						double min_fit_percent,
						struct rk_counter_profile *out);
