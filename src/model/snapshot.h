// All that matching needs of the old build. Nothing in it points into the binary.
#pragma once

#include "model/flow.h"
#include "source/tree.h"

struct rk_old_function {
	const char *name, *unit; // as in struct rk_function
	uint32_t ordinal, size;
	uint32_t instance; // see rk_program_instance
	bool is_fragment;  // a stub, or a split-off part of another function
	// Only a function that ran has these.
	const struct rk_body *body;
	const struct rk_counts *counts;
	double weight;
};

struct rk_snapshot {
	const char *binary;	    // its file name
	const struct rk_arch *arch; // as in struct rk_program
	uint32_t num_functions, num_aliases, num_files;
	struct rk_old_function
		*functions;	   // all of the binary's, which tells cold code from new code
	struct rk_symbol *aliases; // further names of functions
	// Only files with code that ran have a text, and in it only the lines with such code.
	struct rk_source_file *files;
	double weight, fit_percent;
	bool sparse;				   // as in struct rk_flow
	struct rk_debug_gaps gaps;		   // a pack does not keep them
	bool has_sources;			   // a source tree was given
	const struct rk_counter_profile *counters; // as in struct rk_flow
	struct rk_builder builder;		   // only a pack has it
};

// The snapshot lives in the pool of the flow's program.
RK_CHECKED struct rk_error *rk_snapshot_take(const struct rk_flow *flow,
					     const struct rk_tree *sources,
					     struct rk_snapshot *out);
