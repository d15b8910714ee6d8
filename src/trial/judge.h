// Judges two builds on one command: first by what they print, then by how long they take.
//
// Each round runs the baseline, a control and the candidate once, in a random order. The control is
// the baseline again, so whatever speedup it shows is noise. Only ratios within a round are used,
// so a machine whose speed drifts does no harm. Every run's output and status are checked.
#pragma once

#include "base/pool.h"
#include "trial/simulate.h"
#include "trial/statistics.h"
#include "trial/swap.h"

// A difference of this many seconds a run is a few page faults while the program starts, and says
// nothing about its speed.
#define RK_NEGLIGIBLE_SECONDS 1e-4

enum rk_checked_output {
	RK_CHECK_STDOUT,
	RK_CHECK_BOTH, // standard error too, for as long as the baseline's does not vary
	RK_CHECK_NEITHER,
};

// Only `command` is required.
struct rk_rules {
	const char *const *command; // ends in NULL
	enum rk_checked_output checked;
	bool replays_input; // the command reads our standard input, and not an empty one
	double timeout;	    // seconds that the baseline's first run may take; 0 for any
	// If 0, rounds go on until the result is settled or the budget is spent.
	uint32_t rounds;
	double budget;	      // seconds; 0 for one that suits the command
	double least_speedup; // a ratio that the user wants decided, or 0
	bool pursues_losses;  // rounds go on past the budget while the candidate loses each by far
	bool simulates;
	bool avoids_namespace;
	rk_progress *progress;
};

// Runs one side in another way than by swapping files. `launch` lacks only what is particular to
// it.
typedef struct rk_error *rk_side_runner(struct rk_arena *arena, void *context, enum rk_side side,
					struct rk_launch launch, struct rk_run *out);

// All zeros may be closed.
struct rk_judge {
	struct rk_arena arena;
	struct rk_rules rules;
	struct rk_swap swap;
	rk_side_runner *runner; // NULL if the swap is used
	void *context;
	struct rk_replay input;
	bool has_reference;
	struct rk_run reference; // the baseline's first run
	bool stderr_varies;
	// A build for another architecture that the command ran, or NULL. Preparing finds it.
	const char *emulated;
	uint64_t draws; // of random numbers
};

struct rk_comparison {
	// How the candidate behaved otherwise, such as "ended with status 1", or NULL. If it did,
	// the runs stopped there and nothing below is set.
	const char *difference;
	enum rk_finding finding;
	uint32_t rounds;
	struct rk_measure cpu, wall; // seconds; in a simulation, both are estimated cycles
	bool is_simulated;
	bool is_emulated; // the times are an emulator's
	struct rk_events baseline_events, candidate_events;
	enum rk_checked_output checked; // in the end
	bool printed_nothing;
	bool used_namespace;
};

// The builds are `variants`, which must outlive the judge and may change between comparisons. Close
// the judge after a failure too.
RK_CHECKED struct rk_error *rk_judge_open(const struct rk_rules *rules, rk_variants *variants,
					  struct rk_judge *out);
// For builds that are not files in one place. The rules must not ask for a simulation.
RK_CHECKED struct rk_error *rk_judge_open_with(const struct rk_rules *rules, rk_side_runner *runner,
					       void *context, struct rk_judge *out);
void rk_judge_close(struct rk_judge *judge);

// Fails unless the command runs the baseline, succeeds, and prints the same twice. Comparing does
// this too; it is for callers that have long steps to take first.
RK_CHECKED struct rk_error *rk_judge_prepare(struct rk_judge *judge);
// The command with its input, and the time limit that suits a run which is `slowdown` times slower.
struct rk_launch rk_judge_launch(struct rk_judge *judge, double slowdown);
// One run of one side, with its output checked. Of `out`, only the times last. `difference` is set
// only for the candidate, as in a comparison.
RK_CHECKED struct rk_error *rk_judge_run(struct rk_arena *arena, struct rk_judge *judge,
					 enum rk_side side, struct rk_run *out,
					 const char **difference);
// What the candidate does wrong is a result. What the baseline does wrong is an error.
RK_CHECKED struct rk_error *rk_judge_compare(struct rk_arena *arena, struct rk_judge *judge,
					     struct rk_comparison *out);

// Whether the candidate behaved the same, and is as much faster as the rules ask.
bool rk_comparison_passes(const struct rk_comparison *comparison, const struct rk_rules *rules);
