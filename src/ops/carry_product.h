// Carries a product: each module by blocks, as ops/carry.h does, with one summary of them all.
#pragma once

#include "ops/carry.h"

// As rk_carry_run, but the new build may be a folder. The result then has `modules`, and no profile
// of its own. The job's profiles and hints may be folders too.
RK_CHECKED struct rk_error *rk_carry_modules(const struct rk_carry_job *job,
					     struct rk_profile *first, struct rk_carried *out);
// Writes the result where the job says: a file for each module that has counts, or one pack.
RK_CHECKED struct rk_error *rk_carried_write(struct rk_carried *carried);
// The carry onto that file of the new product, or NULL if it has no counts.
struct rk_carried *rk_carried_module(const struct rk_carried *product, const char *path);
// As rk_carried_explain. Of a product, it explains nothing in a module that lacks the function.
RK_CHECKED struct rk_error *rk_carried_explain_each(struct rk_carried *carried, const char *name,
						    rk_explanations **out);
