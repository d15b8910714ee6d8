#include "profile/overlap.h"

#include <math.h>

struct totals {
	double edges, blocks;
};

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

double rk_agreement_precision(const struct rk_agreement *a)
{
	return ratio((double)a->both, (double)(a->both + a->only_test));
}

double rk_agreement_recall(const struct rk_agreement *a)
{
	return ratio((double)a->both, (double)(a->both + a->only_reference));
}

double rk_agreement_f1(const struct rk_agreement *a)
{
	return ratio(2 * (double)a->both, (double)(2 * a->both + a->only_test + a->only_reference));
}

static void tally(struct rk_agreement *agreement, bool in_test, bool in_reference)
{
	agreement->both += in_test && in_reference;
	agreement->only_test += in_test && !in_reference;
	agreement->only_reference += !in_test && in_reference;
}

static bool is_compared(const struct rk_flow *test, const struct rk_flow *reference, uint32_t f)
{
	return reference->counts[f] ? !reference->counts[f]->opaque : test->counts[f] != NULL;
}

static double edge_count(const struct rk_counts *counts, uint32_t e)
{
	return counts ? (double)counts->edge[e] : 0;
}

static double block_count(const struct rk_counts *counts, uint32_t b)
{
	return counts ? (double)counts->block[b] : 0;
}

static void add_totals(const struct rk_flow *flow, uint32_t f, struct totals *totals)
{
	const struct rk_body *body = flow->binary->bodies[f];
	for (uint32_t e = 0; e < body->num_edges; e++)
		totals->edges += edge_count(flow->counts[f], e);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		totals->blocks += block_count(flow->counts[f], b);
}

static int compare_differences(const void *left, const void *right)
{
	const struct rk_difference *a = left, *b = right;
	return a->lost > b->lost ? -1 : a->lost < b->lost ? 1 : strcmp(a->name, b->name);
}

struct rk_overlap rk_overlap_flows(struct rk_arena *arena, const struct rk_flow *test,
				   const struct rk_flow *reference)
{
	const struct rk_binary *binary = reference->binary;
	struct totals of_test = {0}, of_reference = {0};
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++) {
		if (is_compared(test, reference, f)) {
			add_totals(test, f, &of_test);
			add_totals(reference, f, &of_reference);
		}
	}
	struct rk_overlap overlap = {0};
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++) {
		if (!is_compared(test, reference, f))
			continue;
		const struct rk_counts *a = test->counts[f], *b = reference->counts[f];
		struct rk_difference difference = {.name = rk_binary_function(binary, f)->name};
		for (uint32_t e = 0; e < binary->bodies[f]->num_edges; e++) {
			double x = ratio(edge_count(a, e), of_test.edges),
			       y = ratio(edge_count(b, e), of_reference.edges);
			overlap.edges += fmin(x, y);
			difference.test += x;
			difference.reference += y;
			difference.lost += fabs(x - y) / 2;
		}
		for (uint32_t block = 0; block < binary->bodies[f]->num_blocks; block++) {
			double x = block_count(a, block), y = block_count(b, block);
			overlap.blocks +=
				fmin(ratio(x, of_test.blocks), ratio(y, of_reference.blocks));
			tally(&overlap.hot_blocks, x > 0, y > 0);
		}
		tally(&overlap.hot_functions, a, b);
		if (difference.lost > 0)
			rk_push(arena, &overlap.differences, difference);
	}
	rk_vec_sort(&overlap.differences, compare_differences);
	return overlap;
}
