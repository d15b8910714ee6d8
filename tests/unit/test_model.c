// The regions that the branch model's features come from, and its predictions on bare graphs.
// tests/e2e/test_accuracy.py has it predict real programs.
#include "graphs.h"
#include "infer/predict.h"

#include <math.h>

enum {
	MAX_BLOCKS = 30
};

// Whether a path of forward edges leads from one block to another and avoids a third.
static bool leads(const struct rk_scene *scene, uint32_t from, uint32_t to, uint32_t avoided)
{
	bool reached[MAX_BLOCKS] = {0};
	reached[from] = from != avoided;
	rk_each (b, &scene->shape.order)
		rk_each_edge (e, scene->body, *b) {
			const struct rk_edge *edge = &scene->body->edges[e];
			reached[edge->to] |= reached[*b] && edge->to != avoided &&
					     !rk_edge_goes_back(&scene->shape, edge);
		}
	return reached[to];
}

static bool ends_paths(const struct rk_scene *scene, uint32_t b)
{
	bool ends = true;
	rk_each_edge (e, scene->body, b)
		ends &= rk_edge_goes_back(&scene->shape, &scene->body->edges[e]);
	return ends;
}

static bool post_dominates(const struct rk_scene *scene, uint32_t join, uint32_t b)
{
	for (uint32_t end = 0; end < scene->body->num_blocks; end++)
		if (ends_paths(scene, end) && leads(scene, b, end, join))
			return false;
	return true;
}

static void check_block(const struct rk_scene *scene, uint32_t b)
{
	uint32_t dominator = RK_NONE, join = RK_NONE, insns = 0, forks = 0;
	rk_each (other, &scene->shape.order) {
		if (*other != b && !leads(scene, 0, b, *other))
			dominator = *other;
		if (*other != b && join == RK_NONE && post_dominates(scene, *other, b))
			join = *other;
		if (!leads(scene, 0, *other, b)) {
			insns++;
			forks += rk_block_degree(scene->body, *other) > 1;
		}
	}
	assert_int_equal(scene->regions.dominator[b], dominator);
	assert_int_equal(scene->regions.join[b], join);
	assert_int_equal(scene->regions.below[b].insns, insns);
	assert_int_equal(scene->regions.below[b].forks, forks);
}

TEST(regions_agree_with_a_search_of_all_paths)
{
	for (unsigned trial = 0; trial < 200; trial++) {
		RK_SCRATCH scratch = {0};
		struct rk_body *body = random_graph(&scratch, 2 + random_below(MAX_BLOCKS - 1), 5);
		struct rk_scene scene = rk_scene_of(&scratch, NULL, NULL, body);
		for (uint32_t b = 0; b < body->num_blocks; b++)
			check_block(&scene, b);
	}
}

TEST(the_ways_out_of_a_block_add_up_to_one)
{
	for (unsigned trial = 0; trial < 200; trial++) {
		RK_SCRATCH scratch = {0};
		struct rk_body *body = random_graph(&scratch, 2 + random_below(MAX_BLOCKS - 1), 5);
		struct rk_scene scene = rk_scene_of(&scratch, NULL, NULL, body);
		float *probability = rk_arena_array(&scratch, float, body->num_edges);
		for (uint32_t b = 0; b + 1 < body->num_blocks; b++) {
			rk_predict(&(struct rk_predictor){0}, &scene, b, probability);
			double sum = 0;
			rk_each_edge (e, body, b) {
				assert_true(probability[e] > 0);
				sum += probability[e];
			}
			assert_true(fabs(sum - 1) < 1e-5);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(regions_agree_with_a_search_of_all_paths),
		cmocka_unit_test(the_ways_out_of_a_block_add_up_to_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
