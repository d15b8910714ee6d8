// A circulation may hold a loop that nothing enters, and may drop a rarely run block altogether. To
// an optimizer both look dead. Two trees of likeliest paths, one from the entry and one to the
// exits, give each such block a single run; the runs are summed along the trees in one pass.
#include "base/heap.h"
#include "infer/balance.h"

#include <math.h>

struct tree {
	uint32_t *edge; // [block] the first of its path towards the root, or RK_NONE at a root
	int64_t *cost;	// [block] INT64_MAX if there is no path
	rk_ids order;	// by cost
	uint64_t *runs; // [block]
	bool backwards; // the roots are exits
};

struct graph {
	struct rk_arena *arena;
	const struct rk_body *body;
	const float *probability;
	struct rk_counts *counts;
	bool *reached; // from the entry, along edges that ran
	rk_ids stack;
};

static void mark_reached(struct graph *g, uint32_t start)
{
	if (g->reached[start])
		return;
	g->reached[start] = true;
	rk_push(g->arena, &g->stack, start);
	while (g->stack.len) {
		uint32_t b = g->stack.data[--g->stack.len];
		rk_each_edge (e, g->body, b) {
			uint32_t to = g->body->edges[e].to;
			if (g->counts->edge[e] && !g->reached[to]) {
				g->reached[to] = true;
				rk_push(g->arena, &g->stack, to);
			}
		}
	}
}

static int64_t edge_cost(const struct graph *g, uint32_t e)
{
	return g->counts->edge[e] ? 1 : 100 - (int64_t)(100 * log2f(g->probability[e] + 1e-6F));
}

static uint32_t towards_root(const struct graph *g, const struct tree *tree, uint32_t b)
{
	return tree->backwards ? g->body->edges[tree->edge[b]].to
			       : g->body->edges[tree->edge[b]].from;
}

static void offer(struct graph *g, struct tree *tree, rk_heap *queue, uint32_t b, uint32_t edge,
		  int64_t cost)
{
	if (cost >= tree->cost[b])
		return;
	tree->cost[b] = cost;
	tree->edge[b] = edge;
	rk_heap_push(g->arena, queue, cost, b);
}

static struct tree grow_tree(struct graph *g, bool backwards)
{
	const struct rk_body *body = g->body;
	struct tree tree = {rk_arena_ids(g->arena, body->num_blocks),
			    rk_arena_array(g->arena, int64_t, body->num_blocks),
			    {0},
			    rk_arena_array(g->arena, uint64_t, body->num_blocks),
			    backwards};
	rk_heap queue = {0};
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		uint32_t flags = body->blocks[b].flags;
		tree.cost[b] = INT64_MAX;
		if (backwards ? flags & RK_BLOCK_EXITS : b == 0)
			offer(g, &tree, &queue, b, RK_NONE, 0);
		else if (flags & (backwards ? RK_BLOCK_DEAD_END : RK_BLOCK_PAD))
			offer(g, &tree, &queue, b, RK_NONE, g->counts->block[b] ? 0 : INT32_MAX);
	}
	while (queue.len) {
		struct rk_heap_entry next = rk_heap_pop(&queue);
		uint32_t b = (uint32_t)next.item;
		if (next.priority != tree.cost[b])
			continue;
		rk_push(g->arena, &tree.order, b);
		uint32_t first = backwards ? body->incoming.first[b] : body->blocks[b].first_edge;
		uint32_t end =
			backwards ? body->incoming.first[b + 1] : body->blocks[b + 1].first_edge;
		for (uint32_t k = first; k < end; k++) {
			uint32_t e = backwards ? body->incoming.item[k] : k;
			if (body->edges[e].kind != RK_EDGE_PHANTOM)
				offer(g, &tree, &queue,
				      backwards ? body->edges[e].from : body->edges[e].to, e,
				      next.priority + edge_cost(g, e));
		}
	}
	return tree;
}

static void add_run(struct graph *g, struct tree *tree, uint32_t start)
{
	tree->runs[start]++;
	for (uint32_t b = start;
	     tree->edge[b] != RK_NONE && !g->reached[towards_root(g, tree, b)];) {
		b = towards_root(g, tree, b);
		mark_reached(g, b);
	}
}

static void sum_runs(struct graph *g, struct tree *tree)
{
	struct rk_counts *counts = g->counts;
	for (uint32_t k = tree->order.len; k--;) {
		uint32_t b = tree->order.data[k], e = tree->edge[b];
		if (e == RK_NONE)
			continue;
		uint32_t next = towards_root(g, tree, b);
		tree->runs[next] += tree->runs[b];
		counts->edge[e] = rk_count_add(counts->edge[e], tree->runs[b]);
		counts->block[next] = rk_count_add(counts->block[next], tree->runs[b]);
	}
}

static bool is_stranded(const struct graph *g, const bool *warm, uint32_t b)
{
	return !g->reached[b] && (g->counts->block[b] || warm[b]);
}

void rk_connect(const struct rk_body *body, const float *probability, const bool *warm,
		struct rk_counts *counts)
{
	RK_SCRATCH scratch = {0};
	struct graph g = {&scratch,
			  body,
			  probability,
			  counts,
			  rk_arena_array(&scratch, bool, body->num_blocks),
			  {0}};
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (b ? body->blocks[b].flags & RK_BLOCK_PAD && counts->block[b]
		      : counts->entry > 0)
			mark_reached(&g, b);
	bool any = false;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		any |= is_stranded(&g, warm, b);
	if (!any)
		return;
	struct tree there = grow_tree(&g, false), back = grow_tree(&g, true);
	rk_each (b, &there.order) {
		if (!is_stranded(&g, warm, *b))
			continue;
		mark_reached(&g, *b);
		counts->block[*b] = rk_count_add(counts->block[*b], 1);
		add_run(&g, &there, *b);
		add_run(&g, &back, *b);
	}
	sum_runs(&g, &there);
	sum_runs(&g, &back);
	counts->entry = rk_count_add(counts->entry, there.runs[0]);
}
