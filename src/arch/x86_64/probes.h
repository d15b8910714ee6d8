// The instructions that count. Each keeps the registers and flags that are `live`.
#pragma once

#include "arch/entry.h"
#include "arch/x86_64/emit.h"
#include "arch/x86_64/window.h"

// Where the probes of one binary find their counters and the runtime.
struct rk_probing {
	struct rk_runtime_settings settings;
	uint64_t first_counter; // bytes from the start of a window
	// Addresses in the runtime.
	uint64_t main_thread, attach, count_key, take_sample, claim_place, hold_file;
};

// The registers that rk_probe_window takes.
static inline uint32_t rk_window_registers(const struct rk_probing *probing)
{
	return probing->settings.is_library ? 1 : 0;
}

// Returns the start of the thread's window, to which a displacement may be added. In a library this
// changes the flags and the room's register number `spare`.
struct rk_x86_operand rk_probe_window(struct rk_code *code, const struct rk_probing *probing,
				      const struct rk_x86_room *room, uint32_t spare);

static inline struct rk_x86_operand rk_in_window(struct rk_x86_operand window, uint64_t offset)
{
	window.displacement += (int32_t)offset;
	return window;
}

// Makes sure that gs points to the calling thread's own counters.
void rk_probe_thread(struct rk_code *code, const struct rk_probing *probing, rk_regs live);
// Calls a function of the runtime that takes no arguments.
void rk_probe_call(struct rk_code *code, rk_regs live, uint64_t function);
void rk_probe_count(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		    uint32_t counter);
// Counts where the indirect call or jump that reads `target` is about to go.
void rk_probe_target(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		     struct rk_x86_operand target, uint32_t site);
// Runs on, or now and then goes to `sample`.
void rk_probe_check(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		    uint32_t countdown, struct rk_target sample);

// A function's path number is kept in a place that belongs to its frame. `opcode` is RK_X86_STORE
// or RK_X86_ADD.
void rk_probe_path(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		   struct rk_frame_base frame, uint32_t opcode, uint32_t number);

struct rk_path_end {
	struct rk_frame_base frame;
	uint32_t more;	  // to add to the number first
	uint32_t counter; // the first of those for paths
	uint32_t slots;	  // how many there are
	uint32_t sites;	  // to hash the number to, a power of 2; or 0
};

void rk_probe_path_end(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		       const struct rk_path_end *end);

// At a function's entry: builds a struct rk_probe_frame and passes it to `runtime`, which keeps
// every register.
void rk_emit_value_probe(struct rk_code *code, uint32_t probe, const struct rk_home *homes,
			 uint32_t count, uint64_t runtime);

struct rk_tail_call {
	struct rk_str insn;
	uint64_t address;
	uint64_t target; // 0 if the jump is indirect
};

// Fills in the thread's struct rk_tail_note.
void rk_emit_tail_note(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		       const struct rk_tail_call *call);
