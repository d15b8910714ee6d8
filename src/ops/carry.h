// Moves a profile of any kind from the build that it was recorded on to a new one. There are three
// engines: by blocks (carry/carry.h), by lines (carry/lines/carry.h), and for orders
// (carry/orders.h), which builds on the first. They take one job and give one summary.
#pragma once

#include "carry/explain.h"
#include "carry/lines/carry.h"
#include "ops/carry_job.h"

// It lives in the pool, and points to the job.
struct rk_carried {
	const struct rk_carry_job *job;
	struct rk_profile profile; // the result
	struct rk_summary summary;
	const struct rk_line_map *lines;
	// A product has a carry for each module, as its summary lists them.
	RK_VEC(struct rk_carried *) modules;
	const char *name; // of a module
	// The engines' own.
	struct rk_profile given;
	struct rk_binary binary; // the new one
	struct rk_carry blocks;
	struct rk_lines_carry by_lines;
};

// Finds, without any long step, the usual mistakes in a job that carries by blocks.
RK_CHECKED struct rk_error *rk_carry_check(const struct rk_carry_job *job,
					   const struct rk_profile *first);
// `first` may be NULL, or else is the first profile, open; it is used up. Close the result after a
// failure too.
RK_CHECKED struct rk_error *rk_carry_run(const struct rk_carry_job *job, struct rk_profile *first,
					 struct rk_carried *out);
// Fails if nothing was carried.
RK_CHECKED struct rk_error *rk_carried_require_some(const struct rk_carried *carried);
void rk_carried_close(struct rk_carried *carried);

// The steps that follow matching, for a product's modules to take one by one.
RK_CHECKED struct rk_error *rk_carried_count(struct rk_carried *carried);
void rk_warn_of_new_build(const struct rk_carried *carried);
RK_CHECKED struct rk_error *rk_carried_finish(struct rk_carried *carried);
// If only one of a pack and the new build has sources.
void rk_warn_of_pack(const struct rk_carry_job *job, const char *path, bool has_sources);

// A function's old and new lines, side by side.
rk_line_pairs rk_carried_lines(struct rk_carried *carried, const struct rk_function_fate *fate);
// Explains the functions that `name` stands for, as rk_carry_explain does.
RK_CHECKED struct rk_error *rk_carried_explain(struct rk_carried *carried, const char *name,
					       rk_explanations *out);
