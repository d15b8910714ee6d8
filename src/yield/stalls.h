// What profiles say about each load.
#pragma once

#include "model/flow.h"
#include "yield/program.h"
#include "yield/result.h"

// The samples of one kind of event, each traced back to the instruction that caused it.
struct rk_stall_tally {
	double **at; // [function][insn], or NULL for a function without any
	double total;
	uint32_t num_profiles;
	// What a sample stands for, in nanoseconds or misses; 0 if a profile does not say.
	double unit;
};

struct rk_stalls {
	struct rk_stall_tally time, misses;
	struct rk_flow flow; // `counts` is NULL if no profile has branches
	bool exact;	     // the flow counts every execution
};

RK_CHECKED struct rk_error *rk_stalls_load(const struct rk_task_code *program,
					   const struct rk_yield_options *options,
					   const struct rk_machine *machine, struct rk_stalls *out);

// Adds samples that were taken at the given instructions: `raw` is by function and instruction.
// Unless they are `precise`, each lies after the instruction that it waited for.
void rk_tally_add(const struct rk_task_code *program, struct rk_stall_tally *tally,
		  double *const *raw, bool precise, double weight);
// Adds to such a table, whose rows are made as they are needed.
void rk_count_at(const struct rk_task_code *program, double **table, uint32_t function,
		 uint32_t insn, double count);

// `share` of the samples in code that tasks reach, which a long start-up does not drown, but no
// fewer than chance could give.
#define RK_LEAST_SAMPLES 3.0
double rk_least_samples(const struct rk_task_code *program, const struct rk_stall_tally *tally,
			double share);

static inline double rk_tally_at(const struct rk_stall_tally *tally, uint32_t function,
				 uint32_t insn)
{
	return tally->at && tally->at[function] ? tally->at[function][insn] : 0;
}

static inline double rk_tally_in_block(const struct rk_stall_tally *tally,
				       const struct rk_body *body, uint32_t block)
{
	double sum = 0;
	rk_each_insn (i, body, block)
		sum += rk_tally_at(tally, body->function, i);
	return sum;
}
