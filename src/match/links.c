// Links are found in waves. The first joins the functions that are partners. Aligning a link shows
// where inlining or a callee changed, and each such place leads to a link of the next wave.
//
// Say that `next` was entered 1,000 times, 900 of them from `parse`, which now inlines it:
//
//	wave	old	new			why				scale
//	1	parse	parse			partners			1
//	1	next	next			partners			0.1
//	2	next	next, inside parse	a call that is inlined now	0.9
//
// The lead to the third link diverts 900 of the 1,000 runs, and the partner keeps the rest. So a
// block of `next` that ran 500 times gives 450 to the inlined copy and 50 to the function. A link
// whose code aligns too poorly is refused, and diverts nothing.
#include "match/links.h"

#include "base/tuned.h"
#include "match/callees.h"
#include "match/pairing.h"

#include <math.h>

struct wave {
	struct rk_match *match;
	uint32_t *links;
};

static bool same_position(const struct rk_match *match, const struct rk_insn *old,
			  const struct rk_insn *new)
{
	uint64_t line = rk_position_line(&old->position);
	return line && old->position.column == new->position.column &&
	       (!rk_line_has_text(&match->lines.old, line) ||
		rk_line_partner(&match->lines.old, line) == rk_position_line(&new->position));
}

// A constant or a field's offset may differ where the source did not.
static bool same_code(const struct rk_match *match, const struct rk_body *old,
		      const struct rk_body *new)
{
	if (rk_match_crosses(match) || old->num_insns != new->num_insns ||
	    old->num_blocks != new->num_blocks || old->num_edges != new->num_edges ||
	    memcmp(old->blocks, new->blocks, old->num_blocks * sizeof(*old->blocks)) != 0 ||
	    memcmp(old->edges, new->edges, old->num_edges * sizeof(*old->edges)) != 0)
		return false;
	for (uint32_t i = 0; i < old->num_insns; i++) {
		const struct rk_insn *a = &old->insns[i], *b = &new->insns[i];
		if (a->op != b->op || a->kind != b->kind || a->condition != b->condition ||
		    (a->callee == RK_NONE) != (b->callee == RK_NONE) ||
		    (a->detail != b->detail && !same_position(match, a, b)))
			return false;
	}
	return true;
}

// A quick test before a whole caller is aligned with a callee that only one build has: is it a part
// of that caller, or does much of its code correspond to lines amid the caller's?
static bool may_have_moved(const struct rk_line_side *side, const struct rk_body *callee,
			   const struct rk_body *caller, uint32_t scope)
{
	for (uint32_t s = scope; s < caller->scopes[scope].end; s++)
		if (caller->scopes[s].key == callee->scopes[0].key)
			return true;
	uint64_t first = rk_position_line(&caller->scopes[scope].declared), last = first;
	rk_each_member (i, &caller->in_scope, scope) {
		uint64_t line = rk_position_line(&caller->insns[*i].position);
		last = rk_high(line) == rk_high(first) ? RK_MAX(last, line) : last;
	}
	uint32_t amid = 0;
	rk_each_member (i, &callee->in_scope, 0) {
		uint64_t partner =
			rk_line_partner(side, rk_position_line(&callee->insns[*i].position));
		amid += partner && partner >= first && partner <= last;
	}
	return amid > rk_group_size(&callee->in_scope, 0) / 4;
}

// Whether the old function calls functions of its program, and the new one calls none of them.
static bool calls_others(struct rk_arena *arena, const struct rk_match *match,
			 const struct rk_body *old, const struct rk_body *new)
{
	struct rk_map keys = {0};
	for (uint32_t s = 1; s < old->num_scopes; s++)
		rk_map_number(arena, &keys, old->scopes[s].key);
	for (uint32_t i = 0; i < old->num_insns; i++)
		if (old->insns[i].callee != RK_NONE &&
		    !match->old->functions[old->insns[i].callee].is_fragment)
			rk_map_number(arena, &keys, old->insns[i].detail);
	for (uint32_t s = 1; s < new->num_scopes; s++)
		if (rk_map_get(&keys, new->scopes[s].key) != RK_NONE)
			return false;
	for (uint32_t i = 0; i < new->num_insns; i++)
		if (new->insns[i].callee != RK_NONE &&
		    rk_map_get(&keys, new->insns[i].detail) != RK_NONE)
			return false;
	return keys.len > 0;
}

static bool is_good_enough(struct rk_arena *arena, const struct rk_match *match,
			   const struct rk_link *link)
{
	if (link->quality >= LEAST_FOR_OTHERS || link->kind == RK_LINK_OTHER_CALLEE ||
	    link->kind == RK_LINK_HEIR)
		return link->quality >= LEAST_FOR_OTHERS;
	if (link->kind == RK_LINK_MOVED_CODE)
		return link->quality >= LEAST_FOR_MOVED_CODE;
	if (link->quality < LEAST_FOR_NAMESAKES)
		return false;
	// Any two functions align a little, as the `main` of two programs do.
	bool by_source = false;
	rk_each (voter, &link->votes.voters)
		by_source |= rk_low(*voter) == RK_FROM_SOURCE;
	return by_source || link->kind != RK_LINK_PARTNERS ||
	       !calls_others(arena, match, rk_link_old(match, link)->body,
			     match->new->bodies[link->ends.new_function]);
}

static void align_link(const struct rk_match *match, struct rk_arena *scratch, struct rk_link *link)
{
	const struct rk_old_function *old = rk_link_old(match, link);
	const struct rk_body *new = match->new->bodies[link->ends.new_function];
	if (!new)
		return;
	if (!link->ends.old_scope && !link->ends.new_scope && same_code(match, old->body, new)) {
		link->identical = true;
		link->quality = 1;
		rk_each (call, &old->counts->calls)
			if (call == old->counts->calls.data || call[-1].insn != call->insn)
				rk_follow_call(match, scratch, link, call->insn, call->insn);
		return;
	}
	if (link->kind == RK_LINK_MOVED_CODE &&
	    !(!link->ends.new_scope &&
	      may_have_moved(&match->lines.new, new, old->body, link->ends.old_scope)) &&
	    !(!link->ends.old_scope &&
	      may_have_moved(&match->lines.old, old->body, new, link->ends.new_scope)))
		return;
	struct rk_pairing pairing = {
		.arena = scratch, .match = match, .link = link, .counts = old->counts};
	rk_pair_scopes(&pairing);
	if (!pairing.old.tokens.len || !pairing.new.tokens.len)
		return;
	rk_pair_blocks(&pairing);
	rk_cast_votes(&pairing);
}

static void explore_link(void *context, struct rk_worker *worker, uint32_t item)
{
	struct wave *wave = context;
	struct rk_link *link = &wave->match->links.data[wave->links[item]];
	RK_SCRATCH scratch = {0};
	align_link(wave->match, &scratch, link);
	link->accepted = is_good_enough(&scratch, wave->match, link);
	// Of an opaque function only the entry count is known, and its zeros mean nothing.
	if (!link->accepted || rk_link_old(wave->match, link)->counts->opaque) {
		link->votes = (struct rk_votes){0};
		link->leads.len = 0;
	}
	rk_vec_keep(&worker->arena, &link->votes.blocks);
	rk_vec_keep(&worker->arena, &link->votes.edges);
	rk_vec_keep(&worker->arena, &link->votes.calls);
	rk_vec_keep(&worker->arena, &link->votes.voters);
	rk_vec_keep(&worker->arena, &link->leads);
}

static struct rk_error *explore_wave(struct rk_match *match, uint32_t first, uint32_t end)
{
	RK_SCRATCH scratch = {0};
	rk_ids functions = {0};
	rk_keys sized = {0};
	for (uint32_t l = first; l < end; l++) {
		const struct rk_link_ends *ends = &match->links.data[l].ends;
		rk_push(&scratch, &functions, ends->new_function);
		rk_push(&scratch, &sized,
			rk_pair(rk_scope_size(match->old->functions[ends->old_function].body,
					      ends->old_scope) >>
					10,
				l));
	}
	RK_TRY(rk_program_load(match->new, functions.data, functions.len));
	struct wave wave = {match, rk_largest_first(&scratch, &sized)};
	rk_pool_run(match->new->pool, "matching code", end - first, explore_link, &wave);
	return NULL;
}

struct rk_error *rk_links_explore(struct rk_match *match, uint32_t first)
{
	for (unsigned wave = 0; wave < MAX_LINK_WAVES && first < match->links.len; wave++) {
		uint32_t end = match->links.len;
		RK_TRY(explore_wave(match, first, end));
		for (; first < end; first++) {
			rk_lead_list leads = match->links.data[first].leads;
			rk_each (lead, &leads)
				lead->link = rk_links_propose(match, &lead->ends, lead->kind);
		}
	}
	return NULL;
}

// Most links only lend their shape to new code. These are the others, which may get or give runs.
static rk_ids list_counted_links(struct rk_arena *arena, const struct rk_match *match)
{
	bool *counted = rk_arena_array(arena, bool, match->links.len);
	rk_each (link, &match->links) {
		counted[link - match->links.data] |= link->portion > 0;
		rk_each (lead, &link->leads)
			if (lead->link != RK_NONE && lead->ratio >= 0)
				counted[lead->link] = true;
	}
	rk_ids ids = {0};
	for (uint32_t l = 0; l < match->links.len; l++)
		if (counted[l])
			rk_push(arena, &ids, l);
	return ids;
}

// A partner keeps the runs that no lead diverts. Scales depend on each other through the call
// graph, cycles included, so they are found by repetition.
void rk_links_scale(struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	double *received = rk_arena_array(&scratch, double, match->links.len);
	double *diverted = rk_arena_array(&scratch, double, match->old->num_functions);
	rk_ids counted = list_counted_links(&scratch, match);
	for (unsigned sweep = 0, changed = 1; changed && sweep < SCALING_SWEEPS; sweep++) {
		changed = 0;
		rk_each (l, &counted) {
			struct rk_link *link = &match->links.data[*l];
			double kept =
				link->portion * fmax(0, 1 - diverted[link->ends.old_function]);
			double scale = link->accepted ? fmin(kept + received[*l], 1) : 0;
			link->absolute |= link->accepted && link->portion > 0;
			changed += fabs(scale - link->scale) > 1e-9;
			link->scale = scale < 1e-12 ? 0 : scale;
		}
		memset(received, 0, match->links.len * sizeof(*received));
		memset(diverted, 0, match->old->num_functions * sizeof(*diverted));
		rk_each (l, &counted) {
			const struct rk_link *link = &match->links.data[*l];
			rk_each (lead, &link->leads) {
				if (lead->link == RK_NONE || lead->ratio < 0 ||
				    !match->links.data[lead->link].accepted)
					continue;
				changed +=
					link->absolute && !match->links.data[lead->link].absolute;
				match->links.data[lead->link].absolute |= link->absolute;
				received[lead->link] += link->scale * lead->ratio;
				diverted[lead->ends.old_function] +=
					lead->diverts ? link->scale * lead->ratio : 0;
			}
		}
	}
}
