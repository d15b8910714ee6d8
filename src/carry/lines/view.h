// A source profile, indexed for comparing its functions with those of another.
#pragma once

#include "carry/lines/estimates.h"

// It covers the entries that the profile had when it was made.
struct rk_lines_view {
	const struct rk_line_profile *profile;
	struct rk_lines_order order;
	const double *weights; // [instance]
	uint32_t num_names, num_instances, num_lines;
	uint32_t *heaviest; // [name] of its instances, or RK_NONE
};

struct rk_lines_view rk_view_of(struct rk_arena *arena, const struct rk_line_profile *profile);
// The heaviest instance with that name, or RK_NONE.
uint32_t rk_view_find(const struct rk_lines_view *view, const char *name);
// An instance's rows, in order: the highest count at each offset, inlined calls included.
rk_offset_counts rk_view_rows(struct rk_arena *arena, const struct rk_lines_view *view,
			      uint32_t instance);
// The index of the first row that is not above the offset.
uint32_t rk_row_from(const rk_offset_counts *rows, uint32_t offset);
// The row at the offset, or NULL.
const struct rk_offset_count *rk_row_at(const rk_offset_counts *rows, uint32_t offset);

// An inlined copy has no count of entries, but its first line ran about as often.
uint64_t rk_first_count(const struct rk_line_profile *profile, const struct rk_lines_order *order,
			uint32_t instance);
