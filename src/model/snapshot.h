// All that matching needs of the old build. Nothing in it points into the binary.
#pragma once

#include "model/flow.h"
#include "source/tree.h"

// What ties a function's copies in two modules of a product together; see carry/moves.h.
struct rk_journey {
	// A copy has the name of the module that it is from, and where it is there.
	const char *from;
	uint32_t module, function;
	// If only inlined calls moved: [scope] the new function that one has become, or RK_NONE.
	const uint32_t *heirs;
	bool is_shared;	       // it is still at home too
	bool counts_elsewhere; // its weight is in another module's summary
	uint8_t *bases;	       // at home: [block] the enum rk_basis that it has in other modules
};

struct rk_old_function {
	const char *name, *unit; // as in struct rk_function
	uint32_t ordinal, size;
	uint32_t instance; // see rk_program_instance
	bool is_fragment;  // a stub, or only a part of a function
	// Only a function that ran has these.
	const struct rk_body *body;
	const struct rk_counts *counts;
	double weight;
	struct rk_journey *journey; // NULL unless it moved
};

static inline bool rk_counts_here(const struct rk_old_function *function)
{
	return function->body && !(function->journey && function->journey->counts_elsewhere);
}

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
void rk_snapshot_drop_sources(struct rk_snapshot *snapshot);
// Whether any of its functions ran.
bool rk_snapshot_has_counts(const struct rk_snapshot *snapshot);
