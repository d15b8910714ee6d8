// A listed block ran and one that is not listed did not. Where a cluster places one successor of a
// branch right behind it, that successor is the likelier. A symbol order says less: only that calls
// of functions that it leaves out did not happen. Inference fills in the rest.
#include "carry/layout_counts.h"

#include "base/tuned.h"
#include "infer/infer.h"

#define ENTRY_COUNT 10000.0

struct guess {
	struct rk_arena *arena;
	const struct rk_body *body;
	const struct rk_listed *listed;
	struct rk_evidence evidence;
	const uint32_t *block_of; // [insn] in the map
	struct rk_map position;	  // by ID, in the entry
};

// The ID of the mapped block that holds the instruction, or that its padding leads to.
static uint32_t id_at(const struct guess *g, uint32_t insn)
{
	while (insn + 1 < g->body->num_insns && g->block_of[insn] == RK_NONE &&
	       g->body->insns[insn].kind == RK_INSN_NOP)
		insn++;
	return g->block_of[insn] == RK_NONE ? RK_NONE
					    : g->listed->blocks.data[g->block_of[insn]].id;
}

static uint32_t last_id(const struct guess *g, uint32_t block)
{
	return id_at(g, (uint32_t)(rk_body_last_real_insn(g->body, block) - g->body->insns));
}

// The ID of the mapped block that an edge leads to, by way of a jump that ends its own.
static uint32_t target_id(const struct guess *g, uint32_t e)
{
	const struct rk_body *body = g->body;
	uint32_t to = body->edges[e].to, id = id_at(g, body->blocks[to].first_insn);
	if (id == last_id(g, body->edges[e].from) && body->blocks[to].flags & RK_BLOCK_EMPTY &&
	    rk_block_degree(body, to) == 1)
		return id_at(g,
			     body->blocks[body->edges[body->blocks[to].first_edge].to].first_insn);
	return id;
}

static bool follows(const struct guess *g, uint32_t e)
{
	uint32_t from = rk_map_get(&g->position, last_id(g, g->body->edges[e].from));
	uint32_t to = rk_map_get(&g->position, target_id(g, e));
	return from != RK_NONE && to == from + 1 &&
	       !g->listed->entry->blocks.data[to].starts_cluster;
}

static void share_by_order(struct guess *g, uint32_t b)
{
	if (!rk_block_forks(g->body, b))
		return;
	uint32_t e = g->body->blocks[b].first_edge;
	const struct rk_edge *edges = &g->body->edges[e];
	if (follows(g, e) == follows(g, e + 1) ||
	    rk_estimate_known(&g->evidence.block[edges[0].to]) ||
	    rk_estimate_known(&g->evidence.block[edges[1].to]))
		return;
	g->evidence.share[e] = follows(g, e) ? FOLLOWER_SHARE : 1 - FOLLOWER_SHARE;
	g->evidence.share[e + 1] = 1 - g->evidence.share[e];
	g->evidence.share_confidence[b] = 1;
}

// Files for clang 22 may hold real counts. Returns whether this entry does.
static bool adopt_counts(struct guess *g)
{
	const struct rk_clustered_function *entry = g->listed->entry;
	struct rk_map by_ends = {0};
	double hottest = 0;
	for (uint32_t i = 0; i < entry->counts.len; i++) {
		const struct rk_cluster_count *count = &entry->counts.data[i];
		rk_map_add(g->arena, &by_ends, rk_pair(count->from, count->to), i);
		hottest = RK_MAX(hottest, (double)count->count);
	}
	for (uint32_t b = 0; b < g->body->num_blocks && hottest > 0; b++) {
		double total = 0;
		rk_each_edge (e, g->body, b) {
			uint32_t i = rk_map_get(&by_ends, rk_pair(last_id(g, b), target_id(g, e)));
			g->evidence.share[e] =
				i == RK_NONE ? 0 : (float)entry->counts.data[i].count;
			total += g->evidence.share[e];
		}
		rk_each_edge (e, g->body, b)
			g->evidence.share[e] =
				total > 0 ? (float)(g->evidence.share[e] / total) : -1.0F;
		g->evidence.share_confidence[b] = total > 0 ? 1.0F : 0.0F;
	}
	return hottest > 0;
}

static void weigh_clusters(struct guess *g, const struct rk_binary *binary, uint32_t function)
{
	const struct rk_clustered_function *entry = g->listed->entry;
	g->block_of = rk_block_map_locate(g->arena, binary, function, g->listed->blocks);
	for (uint32_t i = 0; i < entry->blocks.len; i++)
		rk_map_add(g->arena, &g->position, entry->blocks.data[i].id, i);
	for (uint32_t b = 1; b < g->body->num_blocks; b++)
		if (rk_map_get(&g->position, id_at(g, g->body->blocks[b].first_insn)) == RK_NONE)
			g->evidence.block[b] = (struct rk_estimate){0, 1, 1};
	if (!adopt_counts(g))
		for (uint32_t b = 0; b < g->body->num_blocks; b++)
			share_by_order(g, b);
	for (uint32_t b = 1; b < g->body->num_blocks; b++)
		if (!rk_estimate_known(&g->evidence.block[b]) &&
		    !(g->body->blocks[b].flags & RK_BLOCK_EMPTY))
			g->evidence.block[b] = (struct rk_estimate){1, 1, 0};
}

static void weigh_calls(struct guess *g, const struct rk_binary *binary,
			const struct rk_listed *listed)
{
	for (uint32_t i = 0; i < g->body->num_insns; i++) {
		const struct rk_insn *insn = &g->body->insns[i];
		if (insn->block && insn->kind == RK_INSN_CALL && insn->callee != RK_NONE &&
		    rk_binary_has_body(binary, insn->callee) && !listed[insn->callee].is_listed)
			g->evidence.block[insn->block] = (struct rk_estimate){0, 1, 1};
	}
}

struct batch {
	struct rk_flow *flow;
	const struct rk_listed *listed;
	rk_ids functions;
};

static void count_function(void *context, struct rk_worker *worker, uint32_t item)
{
	struct batch *batch = context;
	const struct rk_binary *binary = rk_binary_of(batch->flow->program);
	uint32_t f = batch->functions.data[item];
	const struct rk_body *body = binary->bodies[f];
	if (!body)
		return;
	RK_SCRATCH scratch = {0};
	struct guess g = {&scratch, body, &batch->listed[f],
			  .evidence = rk_evidence_new(&scratch, body)};
	g.evidence.entry = (struct rk_estimate){ENTRY_COUNT, 1, 1};
	g.evidence.block[0] = (struct rk_estimate){ENTRY_COUNT, 1, 0};
	if (g.listed->entry && g.listed->entry->blocks.len && g.listed->blocks.len)
		weigh_clusters(&g, binary, f);
	else
		weigh_calls(&g, binary, batch->listed);
	struct rk_counts *counts = rk_counts_new(&worker->arena, body);
	rk_infer(body, &g.evidence, &(struct rk_predictor){.program = &binary->program}, counts);
	rk_infer_calls(&worker->arena, body, &g.evidence.targets, counts);
	batch->flow->counts[f] = counts;
}

struct rk_error *rk_layout_counts(struct rk_binary *binary, const struct rk_listed *listed,
				  struct rk_flow *out)
{
	RK_SCRATCH scratch = {0};
	*out = rk_flow_new(&binary->program);
	struct batch batch = {.flow = out, .listed = listed};
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++)
		if (listed[f].is_listed)
			rk_push(&scratch, &batch.functions, f);
	RK_TRY(rk_binary_load(binary, batch.functions.data, batch.functions.len));
	rk_pool_run(binary->pool, "reading the layout", batch.functions.len, count_function,
		    &batch);
	return NULL;
}
