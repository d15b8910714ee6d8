// Which tasks may be interleaved, and up to where.
//
// A task may be switched out until it first meets shared state: memory that some task writes, or
// state inside a library. So far it has changed nothing but its own results, and has read nothing
// that an earlier task could still change. There a batch loop's task *waits for its turn*, which
// comes when all earlier calls have ended, and then runs to its end without a switch. So all shared
// state sees the order that it saw before. Any other task that shares state runs as it was built,
// and so does one whose code cannot be followed.
#pragma once

#include "yield/arrays.h"
#include "yield/program.h"

// A place where a task meets shared state.
struct rk_shared_use {
	uint32_t task, function, scope;
	struct rk_position position;
	bool waits;	 // for its turn; else the task runs as it was built
	const char *why; // with the source line
};

typedef RK_VEC(struct rk_shared_use) rk_shared_uses;

// A task that may be interleaved.
struct rk_yield_task {
	uint32_t function;
	uint32_t traits;	// enum rk_co_trait
	uint32_t context_bytes; // that it is known to use
	rk_ids functions;	// in which it may be switched out
	rk_keys waits;		// pairs of function and instruction
	rk_co_arrays arrays;
};

struct rk_sharing {
	RK_VEC(struct rk_yield_task) tasks;
	rk_shared_uses uses;
	bool **open;	  // [function][insn] some task may be switched out before it; NULL for none
	const char **why; // [function] what closes the rest of it, or NULL
};

struct rk_sharing_options {
	const char *const *vouched; // names of functions whose use of shared state does not count
	uint32_t num_vouched;
	bool own_scheduler;	      // its tasks are unknown, so only vouched functions are open
	const char *const *obstacles; // [function] why nothing can be inserted, or NULL
	uint64_t settings;	      // the address of `rk_co_settings`
};

RK_CHECKED struct rk_error *rk_find_sharing(const struct rk_task_code *program,
					    const struct rk_sharing_options *options,
					    struct rk_sharing *out);

static inline bool rk_sharing_is_open(const struct rk_sharing *sharing, uint32_t function,
				      uint32_t insn)
{
	return sharing->open[function] && sharing->open[function][insn];
}
