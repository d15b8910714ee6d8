// Carries Propeller's cluster files and symbol orders. Each entry goes to its function's partner
// and keeps its place. A function with the same code keeps its clusters, and one that changed is
// laid out again. New functions go behind a listed one that calls them.
#pragma once

#include "carry/carry.h"
#include "carry/layout_counts.h"

enum rk_layout_kind {
	RK_NOT_A_LAYOUT,
	RK_CLUSTER_FILE,
	RK_SYMBOL_ORDER,
};

// A layout file on its way from the old build to the new one.
struct rk_layout_file {
	struct rk_arena *arena;
	const char *path;
	enum rk_layout_kind kind;
	// A symbol order has an entry for each symbol, with only its name.
	struct rk_clusters clusters;
	double min_fit_percent;
	rk_ids *functions;	  // [entry] the old ones that it applies to
	struct rk_listed *listed; // [old function]
};

// What became of the entries.
struct rk_layout_tally {
	uint32_t kept, changed, dropped, added;
};

enum rk_layout_kind rk_layout_detect(struct rk_str text);
RK_CHECKED struct rk_error *rk_layout_file_parse(struct rk_arena *arena, const char *path,
						 struct rk_str text, struct rk_layout_file *out);
// Makes a carry with these inputs start from the file.
void rk_layout_file_attach(struct rk_layout_file *file, struct rk_carry_inputs *inputs);
// Writes the file for the new build, once that carry has run. With clusters, `symbol_order` gets
// their functions in the same order; it may be NULL.
RK_CHECKED struct rk_error *rk_layout_file_write(FILE *stream, FILE *symbol_order,
						 const struct rk_layout_file *file,
						 const struct rk_carry *carry,
						 struct rk_layout_tally *tally);
