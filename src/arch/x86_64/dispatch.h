// Indirect jumps in moved code. Jump tables and label addresses are left as they are, so a jump
// gets an old address. It looks that up among the targets that were found for it. Any other takes
// it to the old code, so a table that was misread costs counts but cannot break the program.
#pragma once

#include "arch/x86_64/encoding.h"

// The targets that lie in one part of a function.
struct rk_case_range {
	uint64_t low;
	uint32_t size;
	struct rk_target numbers; // 16 bits for each byte: the number of its case, or 0
};

struct rk_dispatch {
	struct rk_x86_operand target;
	const struct rk_case_range *ranges;
	uint32_t num_ranges;
	struct rk_target table, miss;
	bool absolute; // addresses are fixed, and fit in 31 bits
};

// Each way on, the miss too, starts by closing the room.
struct rk_x86_room rk_dispatch_write(struct rk_code *code, const struct rk_dispatch *dispatch,
				     rk_regs live);
// The next entry of the table, which is by case. The first must lead to the miss.
void rk_dispatch_write_entry(struct rk_code *code, const struct rk_dispatch *dispatch,
			     struct rk_target to);
