// Adds up fdata files without parsing them. The profiles of one program repeat the same lines with
// other counts, so only a line whose locations were never seen goes to the parser.
#pragma once

#include "model/records.h"

struct rk_known_line {
	struct rk_str locations; // the line up to its counts
	uint32_t next;		 // the line that is expected to follow it
	bool counted;		 // in a file that was read to its end
};

struct rk_pending_counts {
	uint32_t line;
	uint64_t count, mispredicts;
};

// All zeros is empty.
struct rk_fdata_sum {
	struct rk_records records; // one for each line
	RK_VEC(struct rk_known_line) lines;
	struct rk_map by_text;
	RK_VEC(struct rk_pending_counts) pending;
};

// Adds all of `text`, or returns false and adds nothing. That is so unless it is regular: as BOLT
// writes it, of the kind of `like`, and without memory records. The parser is for the rest.
bool rk_fdata_sum_add(struct rk_arena *arena, struct rk_fdata_sum *sum,
		      const struct rk_records *like, struct rk_str text, uint64_t weight);
// Ends the sum. Records may repeat, if files spelled them differently.
const struct rk_records *rk_fdata_sum_finish(struct rk_fdata_sum *sum);
