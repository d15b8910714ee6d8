// The code that is inserted.
#pragma once

#include "arch/x86_64/code.h"
#include "arch/x86_64/step.h"

// How inserted code reaches the scheduler: by calling `function`, or if that is RK_NONE, through
// the library's state at `thread_offset` from the thread pointer. With both, the function is called
// only where a yield would switch.
struct rk_hook {
	uint32_t function;
	int32_t thread_offset;
	// Without the library: the address of four writable zeros, where inserted code keeps the
	// width of the processor's vectors. Yields for which rk_stub_is_wide holds need it.
	uint64_t vector_bytes;
};

// Whether `live` has registers that some processors lack.
bool rk_stub_is_wide(rk_regs live);

// Either an address to prefetch, or an instruction to run early because a later address needs it.
struct rk_prelude {
	struct rk_address address;
	struct rk_str replay;
};

typedef RK_VEC(struct rk_prelude) rk_prelude_list;

void rk_stub_yield(struct rk_code *code, const struct rk_hook *hook, rk_regs live,
		   const rk_prelude_list *preludes);
// Takes `ticks` from the budget, and yields if that has run out in a scavenger.
void rk_stub_check(struct rk_code *code, const struct rk_hook *hook, rk_regs live, int32_t ticks);
// At a function's entry, where the flags mean nothing: jumps to `target` inside a task.
void rk_stub_dispatch(struct rk_code *code, const struct rk_hook *hook, struct rk_target target);

// The time of a yield that keeps `live`, as a multiple of that which rk_machine_measure times.
double rk_stub_cost(rk_regs live, bool calls_function);
