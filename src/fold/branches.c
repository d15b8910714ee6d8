#include "fold/branches.h"

#include "fold/propagate.h"

static rk_path_branches list_branches(struct rk_arena *arena,
				      const struct rk_counted_function *function, uint32_t number)
{
	RK_SCRATCH scratch = {0};
	const struct rk_count_graph *graph = &function->counters.graph;
	const struct rk_body *body = graph->body;
	rk_path_branches branches = {0};
	rk_ids arcs = {0};
	rk_path_arcs(&scratch, &function->numbers, number, &arcs);
	rk_each (a, &arcs) {
		const struct rk_arc *arc = &graph->arcs.data[*a];
		if (!arc->from || (arc->kind != RK_ARC_EDGE && arc->kind != RK_ARC_LEAVE))
			continue;
		struct rk_path_branch branch = {arc->index, RK_WAY_JUMPS, RK_NONE, RK_NONE, false};
		if (arc->kind == RK_ARC_EDGE) {
			const struct rk_edge *edge = &body->edges[arc->index];
			branch.insn = body->blocks[edge->from + 1].first_insn - 1;
			branch.block = edge->to;
			branch.way = edge->kind == RK_EDGE_TAKEN ? RK_WAY_JUMPS
				     : edge->kind == RK_EDGE_TABLE || edge->kind == RK_EDGE_GUESS
					     ? RK_WAY_CASE
					     : RK_WAY_FALLS;
		}
		if (body->insns[branch.insn].kind == RK_INSN_BRANCH || branch.way == RK_WAY_CASE)
			rk_push(arena, &branches, branch);
	}
	return branches;
}

// A path that starts inside the function needs to know where the frame is.
static void start_at(struct rk_abstract *m, const struct rk_lifted_body *routine, uint32_t insn)
{
	RK_SCRATCH scratch = {0};
	rk_abstract_start(m, routine);
	uint32_t block = routine->body->insns[insn].block;
	struct rk_propagation whole = rk_propagate(&scratch, routine, m);
	if (!whole.before[block])
		return;
	*m = *whole.before[block];
	for (uint32_t i = routine->body->blocks[block].first_insn; i < insn; i++)
		rk_abstract_step(m, routine, i);
	m->round++;
}

// `facts` are the outcomes of the branches up to this one, which has the last.
static void explain(struct rk_path_branch *first, const struct rk_claim *facts, uint32_t k)
{
	const struct rk_compared *compared = &facts[k].compared;
	if (rk_claim_truth(&facts[k], NULL, 0) == RK_HOLDS_ALWAYS) {
		first[k].decided_by = RK_MIN(compared->a.origin, compared->b.origin);
		first[k].by_constant = true;
		return;
	}
	if (rk_claim_truth(&facts[k], facts, k) != RK_HOLDS_ALWAYS)
		return;
	uint32_t needed = 1;
	while (rk_claim_truth(&facts[k], facts, needed) != RK_HOLDS_ALWAYS)
		needed++;
	first[k].decided_by = first[needed - 1].insn;
}

rk_path_branches rk_branches_of_path(struct rk_arena *arena, const struct rk_binary *binary,
				     const struct rk_counted_function *function, uint32_t number)
{
	RK_SCRATCH scratch = {0};
	rk_path_branches branches = list_branches(arena, function, number);
	if (!branches.len || !binary->elf.arch->lift)
		return branches;
	struct rk_lifted_body routine = rk_lift_body(&scratch, binary, function->function);
	struct rk_claim *facts = rk_arena_array(&scratch, struct rk_claim, branches.len);
	rk_ids insns = {0};
	rk_counted_path(&scratch, function, number, &insns);
	struct rk_abstract m;
	start_at(&m, &routine, insns.data[0]);
	uint32_t k = 0;
	rk_each (i, &insns) {
		struct rk_stepped step = rk_abstract_step(&m, &routine, *i);
		if (k == branches.len || branches.data[k].insn != *i)
			continue;
		struct rk_path_branch *branch = &branches.data[k];
		if (routine.lifted[*i].verb == RK_DO_BRANCH) {
			facts[k] = (struct rk_claim){m.flags, routine.lifted[*i].when};
			facts[k].when ^= branch->way == RK_WAY_FALLS ? RK_WHEN_NOT : 0;
			explain(branches.data, facts, k);
		} else if (rk_is_constant(&step.a)) {
			branch->decided_by = step.a.origin;
			branch->by_constant = true;
		}
		k++;
	}
	return branches;
}
