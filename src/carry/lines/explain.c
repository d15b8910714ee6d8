#include "carry/lines/explain.h"

// Lists the lines of the instances, in order, and returns the count of each.
static uint64_t *add_up(struct rk_arena *arena, const struct rk_lines_view *view,
			const rk_keys *instances, uint64_t declared, rk_keys *lines)
{
	rk_offset_counts all = {0};
	rk_each (instance, instances) {
		rk_offset_counts rows = rk_view_rows(arena, view, (uint32_t)*instance);
		rk_each (row, &rows) {
			if (rk_line_from(declared, row->offset)) {
				rk_push(arena, &all, *row);
				rk_push(arena, lines, rk_line_from(declared, row->offset));
			}
		}
	}
	lines->len = rk_keys_unique(lines->data, lines->len);
	uint64_t *counts = rk_arena_array(arena, uint64_t, lines->len);
	rk_each (row, &all) {
		uint32_t at =
			rk_keys_find(lines->data, lines->len, rk_line_from(declared, row->offset));
		counts[at] = rk_count_add(counts[at], row->count);
	}
	return counts;
}

static void pair(struct rk_scope_lines *lines, const struct rk_function_fate *fate,
		 uint32_t old_offset, uint32_t new_offset)
{
	uint32_t old = rk_keys_find(lines->old.data, lines->old.len,
				    rk_line_from(fate->declared, old_offset));
	if (old != RK_NONE)
		rk_scope_lines_pair(lines, old, rk_line_from(fate->new_declared, new_offset));
}

rk_line_pairs rk_lines_pairs(struct rk_arena *arena, struct rk_lines_carry *carry,
			     const struct rk_function_fate *fate)
{
	RK_SCRATCH scratch = {0};
	struct rk_lines_view *old = &carry->views[0], *new = &carry->views[1];
	if (!old->profile) {
		*old = rk_view_of(arena, carry->old);
		*new = rk_view_of(arena, &carry->profile);
	}
	rk_keys instances = {0}, copies = {0};
	rk_each_member (i, &carry->instances, fate->function) {
		rk_push(&scratch, &instances, *i);
		if (carry->copy[*i] != RK_NONE)
			rk_push(&scratch, &copies, carry->copy[*i]);
	}
	copies.len = rk_keys_unique(copies.data, copies.len);
	struct rk_scope_lines lines = {0};
	uint64_t *old_counts = add_up(&scratch, old, &instances, fate->declared, &lines.old),
		 *new_counts = add_up(&scratch, new, &copies, fate->new_declared, &lines.new);
	lines.to_new = rk_arena_ids(&scratch, lines.old.len);
	lines.to_old = rk_arena_ids(&scratch, lines.new.len);
	rk_each_member (i, &carry->instances, fate->function) {
		rk_each_member (l, &old->order.lines, *i)
			if (carry->offset[*l] != RK_NONE)
				pair(&lines, fate, carry->old->lines.data[*l].site.offset,
				     carry->offset[*l]);
		rk_each_member (child, &old->order.children, *i) {
			uint32_t copy = carry->copy[*child];
			if (copy != RK_NONE &&
			    carry->profile.instances.data[copy].parent == carry->copy[*i])
				pair(&lines, fate, carry->old->instances.data[*child].site.offset,
				     carry->profile.instances.data[copy].site.offset);
		}
	}
	return rk_line_pairs_of(arena, &lines, old_counts, new_counts);
}
