#include "carry/lines/view.h"

struct rk_lines_view rk_view_of(struct rk_arena *arena, const struct rk_line_profile *profile)
{
	struct rk_lines_view view = {profile,
				     rk_lines_order(arena, profile),
				     rk_lines_weights(arena, profile),
				     profile->names.text.len,
				     profile->instances.len,
				     profile->lines.len,
				     rk_arena_ids(arena, profile->names.text.len)};
	for (uint32_t i = 0; i < profile->instances.len; i++) {
		uint32_t *best = &view.heaviest[profile->instances.data[i].name];
		if (*best == RK_NONE || view.weights[i] > view.weights[*best])
			*best = i;
	}
	return view;
}

uint32_t rk_view_find(const struct rk_lines_view *view, const char *name)
{
	uint32_t id = rk_strings_find(&view->profile->names, rk_str(name));
	return id < view->num_names ? view->heaviest[id] : RK_NONE;
}

static int compare_rows(const void *left, const void *right)
{
	const struct rk_offset_count *a = left, *b = right;
	return a->offset != b->offset ? RK_COMPARE(a->offset, b->offset)
				      : RK_COMPARE(b->count, a->count);
}

rk_offset_counts rk_view_rows(struct rk_arena *arena, const struct rk_lines_view *view,
			      uint32_t instance)
{
	const struct rk_line_profile *profile = view->profile;
	rk_offset_counts all = {0}, rows = {0};
	rk_each_member (l, &view->order.lines, instance)
		rk_push(arena, &all,
			(struct rk_offset_count){profile->lines.data[*l].site.offset,
						 profile->lines.data[*l].count});
	rk_each_member (child, &view->order.children, instance)
		rk_push(arena, &all,
			(struct rk_offset_count){profile->instances.data[*child].site.offset,
						 rk_first_count(profile, &view->order, *child)});
	rk_vec_sort(&all, compare_rows);
	rk_each (row, &all)
		if (row == all.data || row[-1].offset != row->offset)
			rk_push(arena, &rows, *row);
	return rows;
}

uint32_t rk_row_from(const rk_offset_counts *rows, uint32_t offset)
{
	return rk_bisect(row, rows, row->offset < offset);
}

const struct rk_offset_count *rk_row_at(const rk_offset_counts *rows, uint32_t offset)
{
	uint32_t at = rk_row_from(rows, offset);
	return at < rows->len && rows->data[at].offset == offset ? &rows->data[at] : NULL;
}

uint64_t rk_first_count(const struct rk_line_profile *profile, const struct rk_lines_order *order,
			uint32_t instance)
{
	const struct rk_groups *lines = &order->lines, *children = &order->children;
	const struct rk_profile_line *line =
		rk_group_size(lines, instance)
			? &profile->lines.data[lines->item[lines->first[instance]]]
			: NULL;
	if (rk_group_size(children, instance)) {
		uint32_t child = children->item[children->first[instance]];
		if (!line || profile->instances.data[child].site.offset < line->site.offset)
			return rk_first_count(profile, order, child);
	}
	return line ? line->count : 0;
}
