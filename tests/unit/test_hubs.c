#include "graphs.h"
#include "infer/balance.h"
#include "infer/hubs.h"

// The entry and each handler can jump to every handler, and to the exit.
static struct rk_body *interpreter(struct rk_arena *arena, uint32_t handlers)
{
	rk_ids *successors = rk_arena_array(arena, rk_ids, handlers + 2);
	for (uint32_t b = 0; b <= handlers; b++)
		for (uint32_t to = 1; to <= handlers + 1; to++)
			rk_push(arena, &successors[b], to);
	return graph_body(arena, successors, handlers + 2);
}

// Sure estimates, each multiplied by a factor from 1 to `noise`.
static struct rk_estimate *estimates(struct rk_arena *arena, const uint64_t *counts, uint32_t count,
				     uint32_t noise)
{
	struct rk_estimate *all = rk_arena_array(arena, struct rk_estimate, count);
	for (uint32_t i = 0; i < count; i++)
		all[i] = (struct rk_estimate){(double)counts[i] * (1 + random_below(noise)), 1, 1};
	return all;
}

static struct rk_counts *balanced(struct rk_arena *arena, const struct rk_body *body,
				  const struct rk_counts *truth, uint32_t noise)
{
	struct rk_counts *counts = rk_counts_new(arena, body);
	rk_balance(body,
		   &(struct rk_targets){{(double)truth->entry, 1, 1},
					estimates(arena, truth->block, body->num_blocks, noise),
					estimates(arena, truth->edge, body->num_edges, noise)},
		   counts);
	return counts;
}

TEST(only_many_like_jumps_make_a_hub)
{
	RK_SCRATCH scratch = {0};
	assert_int_equal(rk_hubs_of(&scratch, interpreter(&scratch, 3)).count, 0);
	struct rk_body *body = interpreter(&scratch, 20);
	body->edges[body->blocks[5].first_edge].to = 0;
	struct rk_hubs hubs = rk_hubs_of(&scratch, body);
	assert_int_equal(hubs.count, 1);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		assert_int_equal(hubs.of_block[b], b == 5 || b == 21 ? RK_NONE : 0);
}

TEST(exact_counts_are_kept)
{
	for (unsigned trial = 0; trial < 50; trial++) {
		RK_SCRATCH scratch = {0};
		struct rk_body *body = interpreter(&scratch, 8 + random_below(30));
		struct rk_counts *truth = random_runs(&scratch, body, 1 + random_below(300)),
				 *counts = balanced(&scratch, body, truth, 1);
		assert_conserves_flow(body, counts);
		assert_memory_equal(counts->edge, truth->edge,
				    body->num_edges * sizeof(*truth->edge));
	}
}

TEST(flow_is_conserved_whatever_the_estimates)
{
	for (unsigned trial = 0; trial < 50; trial++) {
		RK_SCRATCH scratch = {0};
		struct rk_body *body = interpreter(&scratch, 8 + random_below(30));
		struct rk_counts *truth = random_runs(&scratch, body, 1 + random_below(100)),
				 *counts = balanced(&scratch, body, truth, 2 + random_below(1000));
		assert_true(counts->entry > 0);
		assert_conserves_flow(body, counts);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_many_like_jumps_make_a_hub),
		cmocka_unit_test(exact_counts_are_kept),
		cmocka_unit_test(flow_is_conserved_whatever_the_estimates),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
