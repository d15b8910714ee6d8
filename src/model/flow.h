// A profile bound to one program: counts on its blocks, edges and calls. Every output is a
// projection of one.
#pragma once

#include "binary/program.h"
#include "model/counts.h"
#include "model/records.h"

struct rk_binary;
struct rk_counter_profile;

struct rk_flow {
	struct rk_program *program;
	struct rk_counts **counts; // [function] NULL if it never ran
	// Of the records that it was bound from: the counts that could be checked against the code,
	// and those of them that lie on real branches and calls.
	double checked, fitting;
	bool sparse;		 // the counts are a thin sample, so a zero is not "never ran"
	uint32_t memory_records; // that the profile had, and that a flow has no room for
	// If the program is a compiler's notes, the same counts in the compiler's terms.
	const struct rk_counter_profile *counters;
};

// A profile in which nothing ran. Flows live in the program's pool.
struct rk_flow rk_flow_new(struct rk_program *program);

// Leaves out the records that do not fit. They must have been placed; see place.h. Of samples it
// only counts how many fell in each block.
RK_CHECKED struct rk_error *rk_flow_bind(struct rk_binary *binary, const struct rk_records *records,
					 struct rk_flow *out);
// Fails if less than `min_percent` of the counts fit, or if none do.
RK_CHECKED struct rk_error *rk_flow_require_fit(const struct rk_flow *flow,
						const struct rk_records *records,
						double min_percent);
// The same without keeping a flow.
RK_CHECKED struct rk_error *rk_records_require_fit(struct rk_binary *binary,
						   const struct rk_records *records,
						   double min_percent);
double rk_flow_fit_percent(const struct rk_flow *flow);

// For each function, the sum of the calls that enter it at its start.
uint64_t *rk_flow_incoming(struct rk_arena *arena, const struct rk_flow *flow);
// The records that BOLT expects for these counts, and none that it would find stale. The flow must
// be of a binary.
struct rk_records rk_flow_records(struct rk_arena *arena, const struct rk_flow *flow);
