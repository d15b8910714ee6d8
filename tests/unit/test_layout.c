#include "formats/format.h"
#include "layout/block_map.h"
#include "layout/graph.h"
#include "unit.h"

#define BYTES(literal) ((struct rk_str){literal, sizeof(literal) - 1})

static struct rk_graph graph_of(struct rk_arena *arena, uint32_t num_nodes,
				const struct rk_transfer *arcs, size_t num_arcs)
{
	struct rk_graph graph = {0};
	for (uint32_t n = 0; n < num_nodes; n++)
		rk_push(arena, &graph.nodes, (struct rk_node){16, 1});
	for (size_t a = 0; a < num_arcs; a++) {
		rk_graph_connect(arena, &graph, arcs[a]);
		graph.nodes.data[arcs[a].to].heat += (double)arcs[a].count;
	}
	return graph;
}

static void assert_permutation(const uint32_t *order, uint32_t count)
{
	RK_SCRATCH arena = {0};
	bool *seen = rk_arena_array(&arena, bool, count);
	for (uint32_t i = 0; i < count; i++) {
		assert_true(order[i] < count && !seen[order[i]]);
		seen[order[i]] = true;
	}
}

static uint64_t falling(const struct rk_graph *graph, const uint32_t *order)
{
	uint64_t sum = 0;
	for (uint32_t i = 1; i < graph->nodes.len; i++) {
		uint32_t a = rk_map_get(&graph->by_ends, rk_pair(order[i - 1], order[i]));
		sum += a == RK_NONE ? 0 : graph->arcs.data[a].count;
	}
	return sum;
}

static uint64_t most_falling(const struct rk_graph *graph, uint32_t *order, uint32_t fixed)
{
	uint64_t best = fixed == graph->nodes.len ? falling(graph, order) : 0;
	for (uint32_t i = fixed; i < graph->nodes.len; i++) {
		uint32_t first = order[fixed], chosen = order[i];
		order[fixed] = chosen, order[i] = first;
		uint64_t found = most_falling(graph, order, fixed + 1);
		best = RK_MAX(best, found);
		order[fixed] = first, order[i] = chosen;
	}
	return best;
}

// Joining the heaviest arc first gives 0 2 1, with 60 falling through in place of 80.
TEST(a_chain_is_cut_to_take_in_an_arm)
{
	RK_SCRATCH arena = {0};
	struct rk_transfer arcs[] = {{0, 2, 60}, {0, 1, 40}, {1, 2, 40}};
	struct rk_graph graph = graph_of(&arena, 3, arcs, RK_LENGTH(arcs));
	assert_memory_equal(rk_graph_order_blocks(&arena, &graph), ((uint32_t[]){0, 1, 2}), 12);
}

TEST(a_table_jump_gives_way_to_one_that_can_fall_through)
{
	RK_SCRATCH arena = {0};
	struct rk_transfer arcs[] = {{0, 1, 100, true}, {0, 2, 30, true}, {2, 1, 30}};
	struct rk_graph graph = graph_of(&arena, 3, arcs, RK_LENGTH(arcs));
	assert_memory_equal(rk_graph_order_blocks(&arena, &graph), ((uint32_t[]){0, 2, 1}), 12);
}

TEST(small_graphs_come_close_to_the_best_order)
{
	uint64_t ours = 0, best = 0;
	for (int round = 0; round < 300; round++) {
		RK_SCRATCH arena = {0};
		uint32_t count = 1 + random_below(7), identity[] = {0, 1, 2, 3, 4, 5, 6};
		struct rk_transfer arcs[14];
		for (uint32_t a = 0; a < 2 * count; a++)
			arcs[a] = (struct rk_transfer){a / 2, random_below(count),
						       random_below(1000)};
		struct rk_graph graph = graph_of(&arena, count, arcs, 2UL * count);
		const uint32_t *order = rk_graph_order_blocks(&arena, &graph);
		assert_permutation(order, count);
		assert_int_equal(order[0], 0);
		assert_permutation(rk_graph_order_functions(&arena, &graph), count);
		ours += falling(&graph, order);
		best += most_falling(&graph, identity, 1);
	}
	assert_true(ours * 100 >= best * 98);
}

// One switch with cases of two blocks each. It spends the search's budget.
TEST(a_huge_switch_keeps_its_cases_whole)
{
	RK_SCRATCH arena = {0};
	const uint32_t cases = 10000, num_arcs = 3 * cases;
	struct rk_transfer *arcs = rk_arena_array(&arena, struct rk_transfer, num_arcs);
	for (uint32_t c = 0; c < cases; c++) {
		arcs[c] = (struct rk_transfer){0, 1 + c, 10, true};
		arcs[cases + c] = (struct rk_transfer){1 + c, 1 + cases + c, 10};
		arcs[2 * cases + c] = (struct rk_transfer){1 + cases + c, 0, 10};
	}
	struct rk_graph graph = graph_of(&arena, 1 + 2 * cases, arcs, num_arcs);
	const uint32_t *order = rk_graph_order_blocks(&arena, &graph);
	assert_permutation(order, graph.nodes.len);
	assert_int_equal(falling(&graph, order), 10 * (cases + 1));
}

TEST(callees_follow_their_main_caller_unless_it_is_cold)
{
	RK_SCRATCH arena = {0};
	struct rk_transfer arcs[] = {{0, 3, 1000}, {3, 1, 900}, {2, 1, 100}, {0, 2, 1}};
	struct rk_graph graph = graph_of(&arena, 4, arcs, RK_LENGTH(arcs));
	graph.nodes.data[0].size = 4096;
	assert_memory_equal(rk_graph_order_functions(&arena, &graph), ((uint32_t[]){3, 1, 2, 0}),
			    16);
}

TEST(a_map_with_every_feature_is_read)
{
	RK_SCRATCH arena = {0};
	struct rk_str bytes = BYTES("\5\x6f\0\2"
				    "\0\x10\0\0\0\0\0\0\1"
				    "\0\0\1\5\4\x08hashhash"
				    "\0\x20\0\0\0\0\0\0\1"
				    "\3\2\0\6\1hashhash"
				    "\x0a\4\1\3\1\4\0");
	struct rk_block_map map = {0};
	assert_null(rk_block_map_parse(&arena, bytes, &map));
	const struct rk_mapped_block *blocks = map.functions.data[0].data;
	assert_true(blocks[0].address == 0x1000 && blocks[0].size == 9 && blocks[0].flags == 8);
	assert_true(blocks[1].address == 0x2002 && blocks[1].size == 6 && blocks[1].id == 3);
	for (size_t len = 1; len < bytes.len; len++) {
		struct rk_error *err = rk_block_map_parse(&arena, rk_str_head(bytes, len), &map);
		assert_non_null(err);
		rk_error_free(err);
	}
	struct rk_error *err = rk_block_map_parse(&arena, BYTES("\x09\0"), &map);
	assert_non_null(strstr(err->message, "version 9"));
	rk_error_free(err);
}

TEST(other_profiles_are_not_taken_for_layouts)
{
	const char *others[] = {"",
				"boltedcollection\n",
				"no_lbr\n1 main 4 7\n",
				"1 main 4f 1 parse 0 0 12\n",
				"main:10:1\n 1: 10\n",
				":ir\nmain\n123\n1\n7\n",
				"  ffffffff81000000\n  ffffffff81000010\n",
				"B 4005f0 400610 2 0\n",
				"---\nheader:\n"};
	for (size_t i = 0; i < RK_LENGTH(others); i++)
		assert_false(rk_propeller_clusters.detect(rk_str(others[i])) ||
			     rk_symbol_order.detect(rk_str(others[i])));
	assert_false(rk_propeller_clusters.detect(rk_str("v1\nv2\n")));
	assert_true(rk_symbol_order.detect(rk_str("v1\nv2\n")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_is_cut_to_take_in_an_arm),
		cmocka_unit_test(a_table_jump_gives_way_to_one_that_can_fall_through),
		cmocka_unit_test(small_graphs_come_close_to_the_best_order),
		cmocka_unit_test(a_huge_switch_keeps_its_cases_whole),
		cmocka_unit_test(callees_follow_their_main_caller_unless_it_is_cold),
		cmocka_unit_test(a_map_with_every_feature_is_read),
		cmocka_unit_test(other_profiles_are_not_taken_for_layouts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
