// The state that the phases of rk_yield share.
#pragma once

#include "arch/x86_64/stub.h"
#include "rewrite/rewriter.h"
#include "yield/safety.h"
#include "yield/sharing.h"
#include "yield/stalls.h"

struct rk_yield_job {
	struct rk_arena *arena;
	const struct rk_yield_options *options;
	struct rk_task_code program;
	struct rk_sharing sharing;
	struct rk_safety safety;
	const char **obstacles; // [function] why the rewriter cannot move it, or NULL
	struct rk_stalls stalls;
	struct rk_hook hook;
	// The library's settings, and the functions that inserted code calls, which may be RK_NONE.
	uint64_t settings_address;
	uint32_t region_begin, region_end, await_turn;
	struct rk_yield_result *result;
};

static inline bool rk_job_may_change(const struct rk_yield_job *job, uint32_t function)
{
	return job->sharing.open[function] && !job->safety.hazard[function] &&
	       !job->obstacles[function] && job->program.binary->bodies[function];
}

// One piece of inserted code.
struct rk_yield_site {
	uint32_t function, insn;
	rk_regs live;
	rk_prelude_list preludes; // a yield's
	int32_t ticks;		  // a scavenger check's; 0 for a yield
};

typedef RK_VEC(struct rk_yield_site) rk_site_list;

// model.c. Lists the candidates, and gives each its estimate and verdict.
void rk_choose_loads(struct rk_yield_job *job);
// The candidate for a load, which is added if it is new. Earlier pointers to candidates go stale.
struct rk_yield_candidate *rk_candidate_for(struct rk_yield_job *job, uint32_t function,
					    uint32_t insn);
// Sets the verdict to RK_YIELDS if a yield is allowed there, and returns whether it is.
bool rk_candidate_accept(const struct rk_yield_job *job, struct rk_yield_candidate *candidate);

// dependence.c. Adds a site for each accepted candidate that cannot share an earlier one's.
void rk_place_yields(struct rk_arena *arena, struct rk_yield_job *job, rk_site_list *sites);
// The loads that fetch the pointer which `insn` follows, from a place that a hash picks.
rk_ids rk_hashed_feeders(struct rk_arena *arena, const struct rk_task_code *program,
			 uint32_t function, uint32_t insn);
// Whether the load walks through an array in a loop of one block.
bool rk_load_streams(const struct rk_task_code *program, uint32_t function, uint32_t insn);

// scavengers.c. Adds checks wherever a task could otherwise run long between the given yields.
void rk_place_checks(struct rk_arena *arena, const struct rk_yield_job *job, rk_site_list *sites);

// insert.c. Finds the library's state or the user's function, and the obstacles.
RK_CHECKED struct rk_error *rk_find_hook(struct rk_yield_job *job);
// Writes the program as the verdicts now stand. `map` may be NULL.
RK_CHECKED struct rk_error *rk_write_yields(struct rk_yield_job *job, struct rk_output *output,
					    rk_code_map *map);

// verify.c. Changes the verdicts by running the user's command.
RK_CHECKED struct rk_error *rk_verify_yields(struct rk_yield_job *job);
