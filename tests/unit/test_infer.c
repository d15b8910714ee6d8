#include "graphs.h"
#include "infer/infer.h"

enum {
	MAX_BLOCKS = 24,
	MAX_DEGREE = 5
};

// `graph` lists each block's successors as letters, from 'a' for block 0. A block without any
// returns. Of two successors, the second must be the next block.
static struct rk_body *body_of(struct rk_arena *arena, const char *const *graph, uint32_t count)
{
	rk_ids *successors = rk_arena_array(arena, rk_ids, count);
	for (uint32_t b = 0; b < count; b++)
		for (const char *to = graph[b]; *to; to++)
			rk_push(arena, &successors[b], (uint32_t)(*to - 'a'));
	return graph_body(arena, successors, count);
}

// Each block but the last leads to the next, so all can be reached and all can return.
static struct rk_body *random_body(struct rk_arena *arena)
{
	const char *graph[MAX_BLOCKS];
	uint32_t count = 2 + random_below(MAX_BLOCKS - 1);
	for (uint32_t b = 0; b + 1 < count; b++) {
		char *successors = rk_arena_array(arena, char, MAX_DEGREE + 1), *end = successors;
		for (uint32_t tries = random_below(5) ? random_below(2) : MAX_DEGREE - 1;
		     tries--;) {
			uint32_t to = random_below(count);
			if (to != b + 1 && !strchr(successors, (int)('a' + to)))
				*end++ = (char)('a' + to);
		}
		*end = (char)('a' + b + 1);
		graph[b] = successors;
	}
	graph[count - 1] = "";
	return body_of(arena, graph, count);
}

static struct rk_estimate sure(double count)
{
	return (struct rk_estimate){count, 1, 1};
}

static void assert_connected(const struct rk_body *body, const struct rk_counts *counts)
{
	bool reached[MAX_BLOCKS] = {counts->entry > 0};
	for (uint32_t sweep = 0; sweep < body->num_blocks; sweep++)
		for (uint32_t e = 0; e < body->num_edges; e++)
			reached[body->edges[e].to] |=
				reached[body->edges[e].from] && counts->edge[e];
	for (uint32_t b = 0; b < body->num_blocks; b++)
		assert_int_equal(reached[b], counts->block[b] > 0);
}

static struct rk_counts *infer(struct rk_arena *arena, const struct rk_body *body,
			       const struct rk_evidence *evidence)
{
	struct rk_counts *counts = rk_counts_new(arena, body);
	rk_infer(body, evidence, &(struct rk_predictor){0}, counts);
	assert_conserves_flow(body, counts);
	assert_connected(body, counts);
	return counts;
}

TEST(the_other_arm_gets_the_rest)
{
	RK_SCRATCH scratch = {0};
	struct rk_body *body = body_of(&scratch, (const char *[]){"cb", "d", "d", ""}, 4);
	struct rk_evidence evidence = rk_evidence_new(&scratch, body);
	evidence.entry = evidence.block[0] = sure(1000);
	evidence.block[1] = sure(30);
	assert_int_equal(infer(&scratch, body, &evidence)->block[2], 970);
}

TEST(cases_without_evidence_share_evenly)
{
	RK_SCRATCH scratch = {0};
	struct rk_body *body =
		body_of(&scratch, (const char *[]){"bcde", "f", "f", "f", "f", ""}, 6);
	struct rk_evidence evidence = rk_evidence_new(&scratch, body);
	evidence.entry = evidence.block[0] = sure(1000);
	struct rk_counts *counts = infer(&scratch, body, &evidence);
	for (uint32_t b = 1; b <= 4; b++)
		assert_int_equal(counts->block[b], 250);

	evidence.block[1] = sure(700);
	counts = infer(&scratch, body, &evidence);
	for (uint32_t b = 2; b <= 4; b++)
		assert_int_equal(counts->block[b], 100);
}

TEST(a_hot_loop_behind_a_cold_block_is_joined_to_the_entry)
{
	RK_SCRATCH scratch = {0};
	struct rk_body *body = body_of(&scratch, (const char *[]){"db", "c", "cd", ""}, 4);
	struct rk_evidence evidence = rk_evidence_new(&scratch, body);
	evidence.entry = evidence.block[0] = sure(10);
	evidence.block[1] = sure(0);
	evidence.block[2] = sure(1e6);
	struct rk_counts *counts = infer(&scratch, body, &evidence);
	assert_in_range(counts->block[1], 1, 10);
	assert_in_range(counts->block[2], 1000000, 1000001);
}

// After 200 steps a run takes each block's last edge, which leads out.
static void run_at_random(const struct rk_body *body, struct rk_counts *counts)
{
	counts->entry++;
	for (uint32_t b = 0, steps = 0; counts->block[b]++, rk_block_degree(body, b); steps++) {
		uint32_t e = body->blocks[b + 1].first_edge - 1 -
			     (steps < 200 ? random_below(rk_block_degree(body, b)) : 0);
		counts->edge[e]++;
		b = body->edges[e].to;
	}
}

TEST(the_counts_of_real_runs_come_back)
{
	for (unsigned round = 0; round < 300; round++) {
		RK_SCRATCH scratch = {0};
		struct rk_body *body = random_body(&scratch);
		struct rk_counts *truth = rk_counts_new(&scratch, body);
		for (uint32_t runs = 1 + random_below(20); runs; runs--)
			run_at_random(body, truth);
		struct rk_evidence evidence = rk_evidence_new(&scratch, body);
		evidence.entry = sure((double)truth->entry);
		for (uint32_t b = 0; b < body->num_blocks; b++) {
			evidence.block[b] = sure((double)truth->block[b]);
			if (!truth->block[b])
				continue;
			evidence.share_confidence[b] = 1;
			rk_each_edge (e, body, b)
				evidence.share[e] = (float)truth->edge[e] / (float)truth->block[b];
		}
		struct rk_counts *counts = infer(&scratch, body, &evidence);
		for (uint32_t e = 0; e < body->num_edges; e++)
			assert_int_equal(counts->edge[e], truth->edge[e]);
	}
}

static struct rk_estimate random_estimate(double unit)
{
	if (!random_below(3))
		return (struct rk_estimate){0};
	struct rk_estimate estimate = {.count = random_below(4) ? unit * random_below(1000) : 0};
	estimate.floor = (float)random_below(101) / 100;
	estimate.ceiling = (float)random_below(101) / 100;
	return estimate;
}

static void infer_from_random_evidence(double unit)
{
	for (unsigned round = 0; round < 1000; round++) {
		RK_SCRATCH scratch = {0};
		struct rk_body *body = random_body(&scratch);
		struct rk_evidence evidence = rk_evidence_new(&scratch, body);
		evidence.entry = random_estimate(unit);
		for (uint32_t b = 0; b < body->num_blocks; b++)
			evidence.block[b] = random_estimate(unit);
		struct rk_counts *counts = infer(&scratch, body, &evidence);
		for (uint32_t b = 0; b < body->num_blocks; b++)
			if (evidence.block[b].count > 0 && evidence.block[b].floor > 0.5)
				assert_true(counts->block[b] > 0);
	}
}

TEST(conflicting_evidence_gives_a_connected_flow)
{
	infer_from_random_evidence(1);
}

TEST(huge_counts_give_a_connected_flow)
{
	infer_from_random_evidence(1e12);
}

TEST(sums_past_the_limit_stop_there)
{
	RK_SCRATCH scratch = {0};
	struct rk_body *body = body_of(&scratch, (const char *[]){"cb", "d", "d", ""}, 4);
	struct rk_evidence evidence = rk_evidence_new(&scratch, body);
	evidence.block[1] = evidence.block[2] = sure(0x1p62 * 1.5);
	struct rk_counts *counts = rk_counts_new(&scratch, body);
	rk_infer(body, &evidence, &(struct rk_predictor){0}, counts);
	assert_int_equal(counts->entry, RK_COUNT_MAX);
	assert_int_equal(counts->block[3], RK_COUNT_MAX);
	assert_in_range(counts->block[1], RK_COUNT_MAX / 2, RK_COUNT_MAX - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_other_arm_gets_the_rest),
		cmocka_unit_test(cases_without_evidence_share_evenly),
		cmocka_unit_test(a_hot_loop_behind_a_cold_block_is_joined_to_the_entry),
		cmocka_unit_test(the_counts_of_real_runs_come_back),
		cmocka_unit_test(conflicting_evidence_gives_a_connected_flow),
		cmocka_unit_test(huge_counts_give_a_connected_flow),
		cmocka_unit_test(sums_past_the_limit_stop_there),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
