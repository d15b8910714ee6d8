// Carries how a branch divided its runs. That holds even where the counts do not: in a copy of the
// code, or under another caller. The work is in telling which new edge is which old one, because a
// rebuild may reverse any branch.
#include "base/tuned.h"
#include "match/flattened.h"

#include <math.h>

static double successor_hint(const struct rk_pairing *p, uint32_t old_edge, uint32_t new_edge)
{
	uint32_t old = rk_side_target(&p->old, old_edge), new = rk_side_target(&p->new, new_edge);
	return rk_block_likeness(p, old, new) +
	       (old != RK_NONE && new != RK_NONE && p->old.mate[old] == new ? MATE_CLUE : 0);
}

// Above 0 if the branches are taken in the same cases, below if in opposite ones.
static double condition_hint(const struct rk_match *match, const struct rk_insn *old,
			     const struct rk_insn *new)
{
	unsigned difference = old->condition ^ new->condition,
		 test = old->condition & ~(unsigned)RK_IF_NOT;
	if (difference & ~(unsigned)RK_IF_NOT ||
	    rk_match_op(match, false, old) != rk_match_op(match, true, new))
		return 0;
	double hint = test == RK_IF_LESS || test == RK_IF_AT_MOST ? ORDER_CLUE : EQUALITY_CLUE;
	return (difference ? -hint : hint) * (old->detail == new->detail ? 1 : 0.5);
}

static void add_vote(struct rk_pairing *p, uint32_t old_edge, uint32_t new_edge, float confidence)
{
	rk_push(p->arena, &p->link->votes.edges,
		(struct rk_edge_vote){new_edge, confidence, (double)p->counts->edge[old_edge]});
}

static void vote_on_fork(struct rk_pairing *p, uint32_t old_block, uint32_t new_block,
			 float confidence)
{
	uint32_t old = p->old.body->blocks[old_block].first_edge,
		 new = p->new.body->blocks[new_block].first_edge;
	double same = successor_hint(p, old, new) + successor_hint(p, old + 1, new + 1) -
		      successor_hint(p, old, new + 1) - successor_hint(p, old + 1, new) +
		      condition_hint(p->match, rk_block_last(p->old.body, old_block),
				     rk_block_last(p->new.body, new_block));
	confidence *= (float)fmin(fabs(same) / CLEAR_CLUE, 1);
	add_vote(p, old + (same < 0), new, confidence);
	add_vote(p, old + (same >= 0), new + 1, confidence);
}

static void vote_on_cases(struct rk_pairing *p, uint32_t old_block, uint32_t new_block,
			  float confidence)
{
	struct rk_map by_target = {0};
	rk_each_edge (e, p->old.body, old_block)
		rk_map_add(p->arena, &by_target, rk_side_target(&p->old, e), e);
	// A case that was rewritten has no mate. It is known by its place, if no other case moved.
	uint32_t shift = p->old.body->blocks[old_block].first_edge -
			 p->new.body->blocks[new_block].first_edge;
	bool in_place =
		rk_block_degree(p->old.body, old_block) == rk_block_degree(p->new.body, new_block);
	rk_ids unmated = {0};
	rk_each_edge (e, p->new.body, new_block) {
		uint32_t target = rk_side_target(&p->new, e),
			 mate = target == RK_NONE ? RK_NONE : p->new.mate[target],
			 old = mate == RK_NONE ? RK_NONE : rk_map_get(&by_target, mate);
		if (old == RK_NONE) {
			rk_push(p->arena, &unmated, e);
			continue;
		}
		add_vote(p, old, e, confidence);
		in_place &= old == e + shift;
	}
	if (in_place && 2 * unmated.len < rk_block_degree(p->new.body, new_block))
		rk_each (e, &unmated)
			add_vote(p, *e + shift, *e, confidence);
}

void rk_vote_on_edges(struct rk_pairing *p, uint32_t old, uint32_t new, float confidence)
{
	uint32_t old_block = p->old.blocks.data[old], new_block = p->new.blocks.data[new];
	if (!p->counts->block[old_block] || p->match->options.disabled[RK_STAGE_BRANCH_SHARES])
		return;
	if (rk_chains_differ(p, old, new))
		confidence *= (float)CHAINED_VOTE;
	if (rk_block_forks(p->old.body, old_block) && rk_block_forks(p->new.body, new_block))
		vote_on_fork(p, old_block, new_block, confidence);
	else if (rk_block_last(p->new.body, new_block)->kind == RK_INSN_INDIRECT_JUMP)
		vote_on_cases(p, old_block, new_block, confidence);
}
