// The instructions of value probes.
#pragma once

#include "arch/entry.h"
#include "arch/x86_64/probes.h"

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
