// The whole program: who calls whom, what tasks can reach, and what registers may hold.
#pragma once

#include "arch/x86_64/step.h"
#include "binary/binary.h"

struct rk_call_site {
	uint32_t insn;
	uint32_t callee;    // the owner of a function in the binary, or RK_NONE
	struct rk_str name; // of that function or of an import; empty for a call through a pointer
	uint32_t passed;    // a function whose address is an argument, or RK_NONE
	bool only_passed;   // that copy of the address goes nowhere else
	uint8_t argument;   // which one, from 0
};

struct rk_routine {
	RK_VEC(struct rk_call_site) calls; // tail calls too, by instruction
	rk_ids mentioned;		   // functions whose address it forms
	rk_keys formed;			   // other addresses that it forms from its own
	rk_regs special;		   // vector, mask and x87 state that may hold a value in it
	bool has_atomics, may_lock, unswitchable;
	bool address_taken, called_directly, called_unseen;
	bool is_task;	       // it is given to the coroutine library, or to makecontext
	uint32_t task_kinds;   // how the library runs it: RK_CO_IN_BATCH, RK_CO_ADDED
	bool only_a_task;      // its address goes to the library, and nowhere else
	bool is_library;       // part of a C library or an allocator that was linked in, or ours
	bool in_tasks;	       // a task can reach it
	struct rk_step *steps; // [insn] once asked for
	const rk_regs *live;   // [insn] likewise
};

struct rk_task_code {
	struct rk_arena *arena;
	struct rk_binary *binary;
	uint32_t num_functions;
	struct rk_routine *routines; // [function]
	uint32_t unknown_task_kinds; // of tasks that any function pointer may stand for
	rk_keys addresses_in_data;
};

// Loads every body. With `own_scheduler`, nothing tells which functions tasks run.
RK_CHECKED struct rk_error *rk_task_code_scan(struct rk_arena *arena, struct rk_binary *binary,
					      bool own_scheduler, struct rk_task_code *out);

// Both are by instruction, for a function that has a body.
const struct rk_step *rk_task_code_steps(const struct rk_task_code *program, uint32_t function);
const rk_regs *rk_task_code_live(const struct rk_task_code *program, uint32_t function);

// The call or tail call at the instruction, or NULL.
const struct rk_call_site *rk_task_code_call_at(const struct rk_task_code *program,
						uint32_t function, uint32_t insn);

// Whether a call through a pointer in a task can go to the function.
bool rk_task_code_may_point_to(const struct rk_task_code *program, uint32_t function);

static inline bool rk_call_is_indirect(const struct rk_call_site *call)
{
	return !call->name.len;
}
