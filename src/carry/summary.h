// Where the old profile's weight went, whichever way it was carried. Weight is the instructions
// that ran, or else the counts of a line profile, or the entries of an order.
#pragma once

#include "carry/carry.h"
#include "model/profile.h"

struct rk_function_fate {
	uint32_t function; // in the snapshot, or a number that a carry by lines gives it
	const char *name, *new_name;
	uint64_t declared, new_declared; // lines, or 0
	enum rk_method method;
	double weight, lost;
	double stale;	 // the weight that would be of no use without a carry
	uint32_t module; // of a product
};

typedef RK_VEC(struct rk_function_fate) rk_fates;

// One build's source files that could not be used as they should, in the order of their paths.
struct rk_source_faults {
	rk_names missing;
	rk_names changed; // since they were compiled
};

// A new function, and the part of the output's weight that was guessed in it.
struct rk_guess {
	uint32_t function;
	const char *name;
	double weight;
	uint32_t module; // of a product
};

// What the written counts rest on, by weight.
struct rk_grounds {
	double carried, hinted, guessed;
	RK_VEC(struct rk_guess) guesses; // the largest first
};

// What became of an order's entries.
struct rk_order_tally {
	uint32_t kept, changed, dropped, added;
};

struct rk_module_fate {
	const char *old_name, *new_name;  // one is NULL if the module is new, or missing
	const struct rk_summary *summary; // NULL if it has no counts in either release
	const struct rk_carry *carry;	  // NULL also if it has only those of hints
	double weight;			  // in the product's terms
};

struct rk_moved_code {
	const char *from, *to; // modules
	uint32_t functions;
	double weight;
};

struct rk_summary {
	enum rk_model model; // of what was carried: a flow, lines or an order
	double weight;
	double fit_percent; // what did not fit the old build is a part of the lost weight
	double as_is;	    // the weight that would be of use without a carry
	bool sparse;
	double by_basis[RK_NUM_BASES]; // weight; that of RK_LOST is what was not carried
	struct {
		uint32_t functions;
		double weight;
	} by_method[RK_NUM_METHODS];
	rk_fates functions;	     // all that ran, the costliest loss first
	uint32_t new_functions;	     // with counts
	uint32_t inferred_functions; // of those, counted from their callers
	struct rk_grounds output;
	rk_hints hints;
	double gain;	      // as in struct rk_carry
	uint32_t dropped;     // context-sensitive records
	bool profiled_layout; // the new build was compiled with a profile
	struct rk_source_faults old_sources, new_sources;
	struct rk_order_tally entries;
	// Only a product has these.
	RK_VEC(struct rk_module_fate) modules;
	RK_VEC(struct rk_moved_code) moves;
	rk_names outside; // modules that ran and are not in it
	double seconds;	  // for the caller to set
};

RK_CHECKED struct rk_error *rk_carry_summary(struct rk_arena *arena, struct rk_carry *carry,
					     struct rk_summary *out);
// The names and places of an old function and its partner, with no weights yet.
struct rk_function_fate rk_carry_fate(const struct rk_carry *carry, uint32_t function);
// Orders the lists, and adds the functions up by method.
void rk_summary_sort(struct rk_summary *summary);
// The same, after it has listed the faults of the sources.
void rk_summary_finish(struct rk_arena *arena, struct rk_summary *summary,
		       const struct rk_line_map *lines);
// The functions with stale weight, the costliest first.
rk_fates rk_summary_stale(struct rk_arena *arena, const struct rk_summary *summary);

static inline double rk_summary_percent(const struct rk_summary *summary, double weight)
{
	return summary->weight > 0 ? 100 * (weight / summary->weight) : 0;
}

static inline double rk_summary_output_percent(const struct rk_summary *summary, double weight)
{
	double all = summary->output.carried + summary->output.hinted + summary->output.guessed;
	return all > 0 ? 100 * (weight / all) : 0;
}

static inline double rk_summary_carried_percent(const struct rk_summary *summary)
{
	return rk_summary_percent(summary, summary->weight - summary->by_basis[RK_LOST]);
}
