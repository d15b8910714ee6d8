// A direct call that goes to another function than its old callee's partner leads to a link.
// An indirect call goes to the partners of its old targets, with two exceptions.
//
// A target may have been several functions that the linker folded into one, and that differ now.
// The profile cannot say which was meant. The caller can, if it names one of them or loads a
// pointer that starts out as one. The runs that no caller accounts for are shared evenly, and such
// calls get no target, since a wrong one would mislead the order of functions.
//
// And the call may have been a jump, whose targets have become functions; see dispatch.c.
#include "match/callees.h"

#include "base/tuned.h"
#include "match/dispatch.h"

static bool is_unfolded(const struct rk_match *match, uint32_t old_function)
{
	return rk_group_size(&match->successors, old_function) > 1;
}

uint32_t rk_match_callee(const struct rk_match *match, uint32_t old_callee, uint32_t new_function,
			 uint32_t new_insn)
{
	if (old_callee == RK_NONE || !is_unfolded(match, old_callee))
		return old_callee == RK_NONE ? RK_NONE : match->new_function[old_callee];
	for (uint32_t back = 0; back <= RK_MIN(new_insn, POINTER_LOOKBACK); back++) {
		uint32_t named = rk_program_referenced(match->new, new_function, new_insn - back);
		if (named != RK_NONE && match->old_function[named] == old_callee)
			return named;
	}
	return RK_NONE;
}

rk_call_list rk_match_callees(struct rk_arena *arena, const struct rk_match *match,
			      const struct rk_link_ends *ends, uint32_t old_insn, uint32_t new_insn)
{
	const struct rk_old_function *old = &match->old->functions[ends->old_function];
	if (!rk_insn_calls(old->body, &old->body->insns[old_insn]))
		return rk_dispatch_targets(arena, match, ends, new_insn);
	rk_call_list calls = rk_calls_at(&old->counts->calls, old_insn), targets = {0};
	rk_each (call, &calls)
		rk_push(arena, &targets,
			(struct rk_call){
				new_insn,
				rk_match_callee(match, call->callee, ends->new_function, new_insn),
				call->count});
	return targets;
}

double rk_share_of_entries(const struct rk_match *match, uint32_t old_function, uint64_t calls)
{
	const struct rk_counts *counts = match->old->functions[old_function].counts;
	return counts && calls ? (double)calls / (double)RK_MAX(counts->entry, calls) : 0;
}

static void divert_call(const struct rk_match *match, struct rk_arena *arena, struct rk_link *link,
			const struct rk_call *old, uint32_t new_callee, enum rk_link_kind kind)
{
	double share = rk_share_of_entries(match, old->callee, old->count);
	if (share > 0 && new_callee != RK_NONE &&
	    (match->new_function[old->callee] != new_callee || is_unfolded(match, old->callee)))
		rk_push(arena, &link->leads,
			(struct rk_lead){
				{old->callee, 0, new_callee, 0}, kind, share, true, RK_NONE});
}

void rk_follow_call(const struct rk_match *match, struct rk_arena *arena, struct rk_link *link,
		    uint32_t old_insn, uint32_t new_insn)
{
	const struct rk_old_function *caller = rk_link_old(match, link);
	const struct rk_insn *old = &caller->body->insns[old_insn],
			     *new = &match->new->bodies[link->ends.new_function]->insns[new_insn];
	rk_call_list calls = rk_calls_at(&caller->counts->calls, old_insn);
	if (match->options.disabled[RK_STAGE_RENAMES])
		return;
	if (old->callee != RK_NONE) {
		divert_call(match, arena, link,
			    &(struct rk_call){old_insn, old->callee, rk_calls_total(calls)},
			    new->callee,
			    old->detail == new->detail ? RK_LINK_SAME_CALLEE
						       : RK_LINK_OTHER_CALLEE);
		return;
	}
	rk_each (call, &calls)
		if (call->callee != RK_NONE && new->callee == RK_NONE)
			divert_call(match, arena, link, call,
				    rk_match_callee(match, call->callee, link->ends.new_function,
						    new_insn),
				    RK_LINK_SAME_CALLEE);
}

static bool *find_called_by_name(struct rk_arena *arena, const struct rk_program *new)
{
	bool *called = rk_arena_array(arena, bool, rk_num_functions(new));
	for (uint32_t f = 0; f < rk_num_functions(new); f++)
		for (uint32_t i = 0; new->bodies[f] && i < new->bodies[f]->num_insns; i++)
			if (new->bodies[f]->insns[i].callee != RK_NONE)
				called[new->bodies[f]->insns[i].callee] = true;
	return called;
}

// A successor that is called by name has its runs from those calls, so the others share the rest.
static void share_runs(struct rk_match *match, uint32_t old, const bool *called)
{
	const struct rk_groups *successors = &match->successors;
	uint32_t count = rk_group_size(successors, old), uncalled = 0;
	const uint32_t *functions = &successors->item[successors->first[old]];
	for (uint32_t k = 0; k < count; k++)
		uncalled += !called[functions[k]];
	for (uint32_t k = 0; k < count; k++) {
		uint32_t link =
			rk_links_propose(match, &(struct rk_link_ends){old, 0, functions[k], 0},
					 RK_LINK_SAME_CALLEE);
		if (link != RK_NONE)
			match->links.data[link].portion = !uncalled		 ? 1.0 / count
							  : called[functions[k]] ? 0
										 : 1.0 / uncalled;
	}
}

void rk_links_unfold(struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	match->successors =
		rk_group_by(rk_match_arena(match), match->old_function, sizeof(uint32_t),
			    rk_num_functions(match->new), match->old->num_functions);
	const bool *called = NULL;
	for (uint32_t f = 0; f < match->old->num_functions; f++) {
		if (!match->old->functions[f].body || !is_unfolded(match, f))
			continue;
		called = called ? called : find_called_by_name(&scratch, match->new);
		share_runs(match, f, called);
	}
}
