// What becomes of one instruction when some of its operands are known, and what that saves.
#pragma once

#include "fold/propagate.h"
#include "model/values/study.h"

struct rk_worth {
	enum rk_fold_kind kind;
	float saves; // instructions, each time that it runs; 0 if it stays as it is
};

// Runs the instruction on the machine.
struct rk_worth rk_step_worth(struct rk_abstract *machine, const struct rk_lifted_body *routine,
			      uint32_t insn, struct rk_stepped *step);
// Of the branch that ends the loop.
struct rk_worth rk_bound_worth(const struct rk_loop_bound *bound);
