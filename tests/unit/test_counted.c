// Random walks through random graphs: what the counters give back must be what was walked.
#include "model/counted/paths.h"
#include "unit.h"

enum {
	TRIALS = 300,
	WALKS = 40,
	STEPS = 200,
};

static uint64_t seed = 1;

static uint32_t below(uint32_t bound)
{
	seed = rk_mix(seed, 1);
	return (uint32_t)(seed >> 16) % bound;
}

// Each block is a call and then a branch, but for the last, which returns.
static struct rk_body *random_body(struct rk_arena *arena, uint32_t blocks, bool loops)
{
	struct rk_body *body = rk_arena_new(arena, struct rk_body);
	*body = (struct rk_body){2 * blocks,
				 blocks,
				 0,
				 1,
				 rk_arena_array(arena, struct rk_insn, (size_t)2 * blocks),
				 rk_arena_array(arena, struct rk_block, blocks + 1),
				 .edges =
					 rk_arena_array(arena, struct rk_edge, (size_t)2 * blocks)};
	for (uint32_t b = 0, i = 0; b < blocks; b++) {
		bool returns = b + 1 == blocks;
		uint32_t to = loops && !below(4) ? below(b + 1) : RK_MIN(b + 2, blocks - 1);
		body->blocks[b] =
			(struct rk_block){i, body->num_edges, below(9) ? 0 : RK_BLOCK_PAD};
		body->insns[i++] = (struct rk_insn){.callee = 1, .block = b, .kind = RK_INSN_CALL};
		body->insns[i++] =
			(struct rk_insn){.callee = RK_NONE,
					 .block = b,
					 .kind = returns ? RK_INSN_RETURN : RK_INSN_BRANCH};
		if (!returns && to != b + 1)
			body->edges[body->num_edges++] = (struct rk_edge){b, to, RK_EDGE_TAKEN};
		if (!returns)
			body->edges[body->num_edges++] =
				(struct rk_edge){b, b + 1, RK_EDGE_NOT_TAKEN};
	}
	body->blocks[blocks] = (struct rk_block){2 * blocks, body->num_edges, 0};
	rk_body_index(arena, body);
	return body;
}

static struct rk_count_graph random_graph(struct rk_arena *arena, uint32_t blocks, bool loops)
{
	struct rk_body *body = random_body(arena, blocks, loops);
	bool *unsure = rk_arena_array(arena, bool, body->num_insns);
	for (uint32_t i = 0; loops && i < body->num_insns; i += 2)
		unsure[i] = !below(5);
	return rk_count_graph_of(arena, body, unsure);
}

static uint32_t any_arc(const struct rk_count_graph *graph, uint32_t node)
{
	return graph->first_arc[node] + below(graph->first_arc[node + 1] - graph->first_arc[node]);
}

static void flow_follows_from_the_arcs_off_any_tree(void **state)
{
	(void)state;
	for (int trial = 0; trial < TRIALS; trial++) {
		RK_SCRATCH arena = {0};
		struct rk_count_graph graph = random_graph(&arena, 1 + below(25), true);
		int64_t *walked = rk_arena_array(&arena, int64_t, graph.arcs.len),
			*solved = rk_arena_array(&arena, int64_t, graph.arcs.len);
		for (uint32_t node = 0, walks = 0; walks < WALKS; walks += !node) {
			uint32_t a = any_arc(&graph, node);
			walked[a]++;
			node = graph.arcs.data[a].to;
		}
		double *weight = rk_arena_array(&arena, double, graph.arcs.len);
		for (uint32_t a = 0; a < graph.arcs.len; a++)
			weight[a] = below(100);
		bool *known = rk_spanning_tree(&arena, &graph, weight);
		uint32_t counters = 0;
		for (uint32_t a = 0; a < graph.arcs.len; a++) {
			counters += known[a] = !known[a];
			solved[a] = known[a] ? walked[a] : -1;
		}
		rk_count_graph_solve(&graph, known, solved);
		assert_int_equal(counters, graph.arcs.len - graph.num_nodes + 1);
		assert_memory_equal(solved, walked, graph.arcs.len * sizeof(*walked));
	}
}

// Graphs without loops are long enough to have more paths than numbers.
static void a_number_gives_its_path_back(void **state)
{
	(void)state;
	for (int trial = 0; trial < TRIALS; trial++) {
		RK_SCRATCH arena = {0};
		bool loops = trial % 3;
		struct rk_count_graph graph =
			random_graph(&arena, 1 + below(loops ? 25 : 200), loops);
		struct rk_shape shape = rk_shape_of(&arena, graph.body);
		struct rk_path_numbers numbers = rk_number_paths(&arena, &graph, &shape, trial & 1);
		rk_ids walked = {0}, decoded = {0};
		uint64_t number = 0;
		for (uint32_t node = 0, step = 0; step < STEPS; step++) {
			uint32_t a = any_arc(&graph, node), role = numbers.role[a];
			node = graph.arcs.data[a].to;
			number += numbers.worth[a];
			rk_push(&arena, &walked, a);
			if (role & RK_PATH_ENDS) {
				assert_true(number < numbers.count);
				rk_path_arcs(&arena, &numbers, (uint32_t)number, &decoded);
				assert_int_equal(decoded.len, walked.len);
				assert_memory_equal(decoded.data, walked.data,
						    walked.len * sizeof(a));
			}
			if (role & RK_PATH_STARTS) {
				number = numbers.start[node];
				walked.len = 0;
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flow_follows_from_the_arcs_off_any_tree),
		cmocka_unit_test(a_number_gives_its_path_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
