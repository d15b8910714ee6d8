// Gives the counters of an instrumented build to the graphs that they were counted on.
#pragma once

#include "model/flow.h"
#include "model/notes/program.h"

// Fails if less than `min_percent` of the counts belong to functions of the notes.
RK_CHECKED struct rk_error *rk_counters_require_fit(const struct rk_notes *notes,
						    const struct rk_counter_profile *profile,
						    double min_percent);
// `program` comes from rk_notes_program. The flow's `counters` is a copy of the profile in which
// records know their functions. It fails if no count has one.
RK_CHECKED struct rk_error *rk_flow_bind_counters(struct rk_program *program,
						  const struct rk_counter_profile *profile,
						  struct rk_flow *out);
// For each of a program's functions, its record in a profile that is bound to it, or NULL.
const struct rk_counter_record **rk_records_by_function(struct rk_arena *arena,
							const struct rk_counter_profile *profile,
							uint32_t num_functions);
