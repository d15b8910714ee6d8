// The values that the new build's sites would have seen.
#pragma once

#include "carry/carry.h"
#include "model/notes/program.h"

struct rk_value_carry {
	const struct rk_carry *carry;
	const struct rk_noted_program *new;
	const struct rk_counter_record **old_records; // [old function]
	struct rk_map old_by_id;		      // functions
	// The busiest old site of each watch at each line of the new sources.
	struct rk_map site_by_line;
	RK_VEC(const struct rk_watched *) old_sites;
};

// The old snapshot need not have counters.
struct rk_value_carry rk_value_carry_start(struct rk_arena *arena, const struct rk_carry *carry);
// Updates the sites of a record that was copied: its callees may have new names.
void rk_values_rename(const struct rk_value_carry *values, struct rk_counter_record *record);
// Gives a record its sites. `blocks` has the counts that its counters stand for, and `counts` its
// calls; that is NULL if it does not run.
void rk_values_carry(struct rk_arena *arena, const struct rk_value_carry *values,
		     const struct rk_counts *counts, const uint64_t *blocks,
		     struct rk_counter_record *record);
