// When the cases of a jump table become functions, no jump aligns with a call, so this reads
// the old graph instead. An edge of
// an old jump into a piece is a call of that piece. A piece that ends in an indirect tail call goes
// where its old blocks went next: by their own jumps, or by their share of one that several used.
#include "match/dispatch.h"

#include "base/tuned.h"

struct old_graph {
	const struct rk_match *match;
	uint32_t function;
	const struct rk_body *body;
	const struct rk_counts *counts;
};

static struct old_graph graph_of(const struct rk_match *match, uint32_t f)
{
	return (struct old_graph){match, f, match->old->functions[f].body,
				  match->old->functions[f].counts};
}

static uint32_t piece_of(const struct old_graph *g, uint32_t block)
{
	return rk_map_get(&g->match->piece_of_block, rk_pair(g->function, block));
}

static bool dispatches(const struct old_graph *g, uint32_t block)
{
	return rk_block_last(g->body, block)->kind == RK_INSN_INDIRECT_JUMP &&
	       g->counts->block[block];
}

// The block where an edge ends up, once past those that belong to no piece and have one way on.
static uint32_t follow(const struct old_graph *g, uint32_t edge)
{
	uint32_t block = g->body->edges[edge].to;
	for (unsigned step = 0; step < MAX_LINELESS_STEPS && piece_of(g, block) == RK_NONE &&
				rk_block_degree(g->body, block) == 1;
	     step++)
		block = g->body->edges[g->body->blocks[block].first_edge].to;
	return block;
}

// Adds the pieces that `runs` of a block's runs jumped to.
static void add_jumps(struct rk_arena *arena, const struct old_graph *g, uint32_t block,
		      uint64_t runs, rk_call_list *targets)
{
	double share = (double)runs / (double)g->counts->block[block];
	rk_each_edge (e, g->body, block)
		if (g->counts->edge[e])
			rk_push(arena, targets,
				(struct rk_call){
					0, piece_of(g, follow(g, e)),
					rk_count_round((double)g->counts->edge[e] * share)});
}

static rk_call_list all_jumps(struct rk_arena *arena, const struct old_graph *g)
{
	rk_call_list targets = {0};
	for (uint32_t b = 0; b < g->body->num_blocks; b++)
		if (dispatches(g, b))
			add_jumps(arena, g, b, g->counts->block[b], &targets);
	rk_calls_normalize(&targets);
	return targets;
}

rk_call_list rk_dispatch_targets(struct rk_arena *arena, const struct rk_match *match,
				 const struct rk_link_ends *ends, uint32_t new_insn)
{
	struct old_graph g = graph_of(match, ends->old_function);
	const struct rk_insn *call = &match->new->bodies[ends->new_function]->insns[new_insn];
	rk_call_list targets = {0};
	for (uint32_t b = 0; call->kind != RK_INSN_CALL && b < g.body->num_blocks; b++) {
		// What is left of the function itself starts at its first block.
		if (b ? piece_of(&g, b) != ends->new_function
		      : match->new_function[g.function] != ends->new_function)
			continue;
		if (dispatches(&g, b)) {
			add_jumps(arena, &g, b, g.counts->block[b], &targets);
			continue;
		}
		rk_each_edge (e, g.body, b) {
			uint32_t next = follow(&g, e);
			if (piece_of(&g, next) != ends->new_function && dispatches(&g, next))
				add_jumps(arena, &g, next, g.counts->edge[e], &targets);
		}
	}
	if (!targets.len)
		targets = all_jumps(arena, &g);
	rk_each (target, &targets)
		target->insn = new_insn;
	return targets;
}

static void vote_on_entry(struct rk_match *match, struct rk_link *link, uint64_t entries)
{
	const struct rk_body *body = match->new->bodies[link->ends.new_function];
	struct rk_estimate estimate = {(double)entries, PIECE_ENTRY_WEIGHT, PIECE_ENTRY_WEIGHT};
	if (rk_group_size(&body->incoming, 0))
		return;
	rk_each (vote, &link->votes.blocks)
		vote->estimate.count = vote->block ? vote->estimate.count : estimate.count;
	rk_push(rk_match_arena(match), &link->votes.blocks,
		(struct rk_block_vote){.block = 0, .scope = 0, .estimate = estimate});
}

// A piece hands on by a tail call. What is left of the function may also call in a loop.
static void claim_calls(struct rk_match *match, struct rk_link *link, uint32_t old_jump)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = match->new->bodies[link->ends.new_function];
	bool *aligned = rk_arena_array(&scratch, bool, body->num_insns);
	rk_each (pair, &link->votes.calls)
		aligned[rk_low(*pair)] = true;
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (insn->callee == RK_NONE && rk_insn_calls(body, insn) && !aligned[i] &&
		    (insn->kind != RK_INSN_CALL || link->kind != RK_LINK_MOVED_CODE))
			rk_push(rk_match_arena(match), &link->votes.calls, rk_pair(old_jump, i));
	}
}

// Blocks that only dispatch have no lines to align, but their counts live on in the calls.
static void credit_jumps(struct rk_match *match, struct rk_link *link)
{
	struct old_graph g = graph_of(match, link->ends.old_function);
	for (uint32_t b = 0; b < g.body->num_blocks; b++)
		if (dispatches(&g, b))
			rk_push(rk_match_arena(match), &link->votes.voters,
				rk_pair(b, RK_FROM_CODE));
}

// What the old jumps of one function entered.
struct table {
	bool known, credited;
	uint32_t jump;	      // one of them
	rk_call_list targets; // sorted; empty unless two or more are pieces
};

static struct table read_table(struct rk_arena *arena, const struct old_graph *g)
{
	struct table table = {.known = true, .targets = all_jumps(arena, g)};
	if (table.targets.len < 2 || table.targets.data[1].callee == RK_NONE)
		table.targets.len = 0;
	for (uint32_t b = 0; b < g->body->num_blocks; b++)
		if (dispatches(g, b) && rk_block_degree(g->body, b))
			table.jump = g->body->blocks[b + 1].first_insn - 1;
	return table;
}

void rk_links_dispatch(struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	struct table *tables = rk_arena_array(&scratch, struct table, match->old->num_functions);
	rk_each (link, &match->links) {
		struct old_graph g = graph_of(match, link->ends.old_function);
		if (link->kind == RK_LINK_MOVED_CODE && link->portion > 0 &&
		    !tables[g.function].known)
			tables[g.function] = read_table(&scratch, &g);
	}
	rk_each (link, &match->links) {
		struct table *table = &tables[link->ends.old_function];
		if (!table->targets.len || !link->accepted || link->identical || link->portion <= 0)
			continue;
		claim_calls(match, link, table->jump);
		if (!table->credited)
			credit_jumps(match, link);
		table->credited = true;
		rk_each (target, &table->targets)
			if (target->callee == link->ends.new_function)
				vote_on_entry(match, link, target->count);
	}
}
