// What rk_yield is asked for, and what it finds.
#pragma once

#include "arch/x86_64/machine.h"
#include "binary/binary.h"
#include "trial/statistics.h"
#include "yield/sharing.h"

enum rk_policy {
	RK_POLICY_MODEL,     // where the gain exceeds the cost
	RK_POLICY_THRESHOLD, // where a miss is likely enough
	RK_POLICY_ALL,	     // at every load outside the stack, to test a program
};

struct rk_yield_options {
	const char *const *profiles;
	uint32_t num_profiles;
	double min_fit_percent;
	enum rk_policy policy;
	double least_likelihood; // for RK_POLICY_THRESHOLD, from 0 to 1
	struct rk_machine machine;
	uint32_t interval_ns;	    // 0: no scavenger checks
	const char *yield_function; // NULL: the coroutine library
	const char *const *skipped; // names of functions to leave alone
	uint32_t num_skipped;
	const char *const *vouched; // names of functions whose use of shared state is harmless
	uint32_t num_vouched;
	// For verifying; NULL if that is not wanted.
	const char *const *command;
	uint32_t command_length, rounds;
};

enum rk_verdict {
	RK_YIELDS,
	RK_SHARES_YIELD, // an earlier load's yield prefetches for it too
	RK_DOES_NOT_PAY,
	RK_UNSAFE,
	RK_OUTSIDE_TASKS,
	RK_NOT_MOVABLE,
	RK_DROPPED, // by timing
	RK_NUM_VERDICTS
};

// Where the time per load comes from.
enum rk_estimate_basis {
	RK_FROM_COUNTS,	    // exact execution counts
	RK_FROM_NEIGHBOURS, // the samples on the instructions around it
	RK_FROM_MISSES,	    // a cache-miss event
	RK_FROM_NOTHING,
};

struct rk_yield_candidate {
	uint32_t function, insn;
	uint64_t address;
	double share;	   // of the samples in the binary
	double executions; // 0 if unknown
	// For each execution.
	double wait_ns, likelihood, cost_ns, gain_ns;
	enum rk_estimate_basis basis;
	enum rk_verdict verdict;
	const char *why; // or NULL
	double speedup;	 // that --verify measured for this yield, or 0
};

struct rk_skipped_function {
	uint32_t function;
	const char *why;
};

struct rk_yield_result {
	const struct rk_binary *binary;
	struct rk_machine machine;
	RK_VEC(struct rk_yield_candidate) candidates; // by function and instruction
	RK_VEC(struct rk_skipped_function) skipped;   // of those that tasks can reach
	rk_shared_uses shared;
	uint32_t num_yields, num_checks, num_functions; // that have either
	uint32_t num_fences;				// calls that were put in no-yield regions
	bool verified;
	struct rk_measure timing; // of all the yields that were left, against the original
};

static inline bool rk_candidate_is_hidden(const struct rk_yield_candidate *candidate)
{
	return candidate->verdict == RK_YIELDS || candidate->verdict == RK_SHARES_YIELD;
}
