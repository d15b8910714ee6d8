// A hub's edges form a table, with a row for each jump and a column for each successor. The solver
// gives the sums. Rows and columns are scaled to them in turn, which keeps who follows whom:
//
//	wanted		sums	becomes
//	 9  1		20	18  2
//	 1  9		10	 1  9
//			19 11
#include "infer/hubs.h"

#include "base/tuned.h"

#define LEAST_WANTED 1e-6 // on each edge, so that any sums can be met

static bool same_successors(const struct rk_body *body, uint32_t a, uint32_t b)
{
	const struct rk_edge *first = &body->edges[body->blocks[a].first_edge],
			     *second = &body->edges[body->blocks[b].first_edge];
	bool same = rk_block_degree(body, a) == rk_block_degree(body, b);
	for (uint32_t k = 0; same && k < rk_block_degree(body, a); k++)
		same = first[k].to == second[k].to;
	return same;
}

struct rk_hubs rk_hubs_of(struct rk_arena *arena, const struct rk_body *body)
{
	struct rk_hubs hubs = {.of_block = rk_arena_ids(arena, body->num_blocks)};
	struct rk_map first_by_successors = {0};
	uint32_t *first = rk_arena_ids(arena, body->num_blocks),
		 *members = rk_arena_array(arena, uint32_t, body->num_blocks);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (rk_block_degree(body, b) < LEAST_HUB_DEGREE)
			continue;
		uint64_t key = 0;
		rk_each_edge (e, body, b)
			key = rk_mix(key, body->edges[e].to);
		uint32_t like = rk_map_add(arena, &first_by_successors, key, b);
		first[b] = same_successors(body, like, b) ? like : b;
		members[first[b]]++;
	}
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (first[b] != RK_NONE && members[first[b]] >= LEAST_HUB_MEMBERS)
			hubs.of_block[b] = first[b] == b ? hubs.count++ : hubs.of_block[first[b]];
	hubs.members = rk_group_by(arena, hubs.of_block, sizeof(*hubs.of_block), body->num_blocks,
				   hubs.count);
	return hubs;
}

struct table {
	const struct rk_body *body;
	const struct rk_estimate *targets;
	const uint32_t *members;
	uint32_t rows, columns;
	double *row_scale, *column_scale;
};

static uint32_t edge_at(const struct table *t, uint32_t row, uint32_t column)
{
	return t->body->blocks[t->members[row]].first_edge + column;
}

static double wanted(const struct table *t, uint32_t row, uint32_t column)
{
	return t->targets[edge_at(t, row, column)].count + LEAST_WANTED;
}

static void scale_to_sums(struct table *t, const uint64_t *leaving, const uint64_t *arriving,
			  double *column_sums)
{
	memset(column_sums, 0, t->columns * sizeof(*column_sums));
	for (uint32_t row = 0; row < t->rows; row++) {
		double sum = 0;
		for (uint32_t column = 0; column < t->columns; column++)
			sum += wanted(t, row, column) * t->column_scale[column];
		t->row_scale[row] = sum > 0 ? (double)leaving[row] / sum : 0;
		for (uint32_t column = 0; column < t->columns; column++)
			column_sums[column] += wanted(t, row, column) * t->row_scale[row];
	}
	for (uint32_t column = 0; column < t->columns; column++)
		t->column_scale[column] = column_sums[column] > 0
						  ? (double)arriving[column] / column_sums[column]
						  : 0;
}

void rk_hub_spread(const struct rk_body *body, const struct rk_hubs *hubs, uint32_t hub,
		   const struct rk_estimate *targets, uint64_t *leaving, uint64_t *arriving,
		   uint64_t *edge_counts)
{
	RK_SCRATCH scratch = {0};
	const uint32_t *members = &hubs->members.item[hubs->members.first[hub]];
	uint32_t rows = rk_group_size(&hubs->members, hub),
		 columns = rk_block_degree(body, members[0]);
	struct table t = {body,
			  targets,
			  members,
			  rows,
			  columns,
			  rk_arena_array(&scratch, double, rows),
			  rk_arena_array(&scratch, double, columns)};
	double *column_sums = rk_arena_array(&scratch, double, columns);
	for (uint32_t column = 0; column < columns; column++)
		t.column_scale[column] = 1;
	for (unsigned scaling = 0; scaling < HUB_SCALINGS; scaling++)
		scale_to_sums(&t, leaving, arriving, column_sums);
	// The second pass places what rounding left over, wherever there is room.
	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t row = 0; row < rows; row++) {
			for (uint32_t column = 0; column < columns; column++) {
				uint64_t count = RK_MIN(leaving[row], arriving[column]),
					 *edge = &edge_counts[edge_at(&t, row, column)];
				if (!pass) {
					*edge = 0;
					count = RK_MIN(count,
						       rk_count_round(wanted(&t, row, column) *
								      t.row_scale[row] *
								      t.column_scale[column]));
				}
				*edge += count;
				leaving[row] -= count;
				arriving[column] -= count;
			}
		}
	}
}
