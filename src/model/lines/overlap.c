#include "model/lines/overlap.h"

#include <math.h>

// The counts of one profile on the entries of both. Adding the same profiles in the same order
// numbers the entries alike, whatever the weights.
static struct rk_line_profile spread(struct rk_arena *arena, const struct rk_line_profile *test,
				     const struct rk_line_profile *reference, bool of_test)
{
	struct rk_line_profile joint = {0};
	rk_lines_merge(arena, &joint, test, of_test);
	rk_lines_merge(arena, &joint, reference, !of_test);
	return joint;
}

static void tally(struct rk_agreement *agreement, double test, double reference)
{
	agreement->both += test > 0 && reference > 0;
	agreement->only_test += test > 0 && reference <= 0;
	agreement->only_reference += test <= 0 && reference > 0;
}

static int compare_differences(const void *left, const void *right)
{
	const struct rk_difference *a = left, *b = right;
	return a->lost != b->lost ? RK_COMPARE(b->lost, a->lost) : strcmp(a->name, b->name);
}

struct rk_lines_overlap rk_overlap_lines(struct rk_arena *arena, const struct rk_line_profile *test,
					 const struct rk_line_profile *reference)
{
	RK_SCRATCH scratch = {0};
	struct rk_line_profile a = spread(&scratch, test, reference, true),
			       b = spread(&scratch, test, reference, false);
	uint32_t *root = rk_arena_ids(&scratch, a.instances.len);
	for (uint32_t i = 0; i < a.instances.len; i++)
		root[i] = a.instances.data[i].parent == RK_NONE ? i
								: root[a.instances.data[i].parent];
	struct rk_difference *functions =
		rk_arena_array(&scratch, struct rk_difference, a.instances.len);
	struct rk_lines_overlap overlap = {0};
	double a_weight = fmax(rk_lines_weight(&a), 1), b_weight = fmax(rk_lines_weight(&b), 1);
	for (uint32_t l = 0; l < a.lines.len; l++) {
		double x = (double)a.lines.data[l].count / a_weight,
		       y = (double)b.lines.data[l].count / b_weight;
		struct rk_difference *function = &functions[root[a.lines.data[l].instance]];
		function->test += x;
		function->reference += y;
		function->lost += fabs(x - y) / 2;
		overlap.lines += fmin(x, y);
		tally(&overlap.hot_lines, x, y);
	}
	for (uint32_t i = 0; i < a.instances.len; i++) {
		tally(&overlap.hot_functions, functions[i].test, functions[i].reference);
		if (functions[i].lost > 0) {
			functions[i].name = rk_str_dup(arena, rk_str(rk_instance_name(&a, i)));
			rk_push(arena, &overlap.differences, functions[i]);
		}
	}
	rk_vec_sort(&overlap.differences, compare_differences);
	return overlap;
}
