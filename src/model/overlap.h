// How well one profile agrees with a reference profile of the same binary.
#pragma once

#include "model/profile.h"

// Hot means a count above zero.
struct rk_agreement {
	uint64_t both, only_test, only_reference;
};

double rk_agreement_precision(const struct rk_agreement *agreement);
double rk_agreement_recall(const struct rk_agreement *agreement);
double rk_agreement_f1(const struct rk_agreement *agreement);

struct rk_difference {
	const char *name;
	double test, reference; // the function's share of each profile's edge counts
	double lost;		// the overlap that it costs
};

// An overlap is the sum, over all edges or blocks, of the smaller of their shares in the two
// profiles: 1 if they are the same up to scale. Functions that the reference could not see into
// are left out of everything.
struct rk_overlap {
	bool of_lines; // with their inline stacks; they stand for both edges and blocks
	double edges, blocks;
	struct rk_agreement hot_functions, hot_blocks;
	RK_VEC(struct rk_difference) differences; // the largest first
};

struct rk_overlap rk_overlap_flows(struct rk_arena *arena, const struct rk_flow *test,
				   const struct rk_flow *reference);
// Fails unless both are of one build.
RK_CHECKED struct rk_error *rk_overlap_snapshots(struct rk_arena *arena,
						 const struct rk_snapshot *test,
						 const struct rk_snapshot *reference,
						 struct rk_overlap *out);
// Without the binary, every record that starts in a function stands for an edge, calls too, and
// every place that records lead to for a block. The two must be alike.
struct rk_overlap rk_overlap_records(struct rk_arena *arena, const struct rk_records *test,
				     const struct rk_records *reference);

struct rk_overlap rk_overlap_lines(struct rk_arena *arena, const struct rk_line_profile *test,
				   const struct rk_line_profile *reference);
// Without the notes, every counter stands for an edge and for a block.
struct rk_overlap rk_overlap_counters(struct rk_arena *arena, const struct rk_counter_profile *test,
				      const struct rk_counter_profile *reference);
