// Combines the votes of all links into one new function. Links that cover the same scope stand for
// different runs of it, so their counts add up: two old copies of 600 and 300 runs make 900.
// Different scopes in one block speak of the same runs, so the block takes their weighted median.
#include "match/evidence.h"

#include "base/tuned.h"
#include "match/callees.h"
#include "match/median.h"

#include <math.h>

#define SHAPE_SCALE 1e-9 // lets a link without counts decide branches that no other link does

struct cell {
	uint32_t block, scope, last_link;
	double count, mass; // the mass is that of the links that voted here
	double floor, ceiling;
};

struct tally {
	struct rk_arena *arena, *scratch;
	const struct rk_match *match;
	const struct rk_body *body;
	struct rk_evidence evidence;
	struct rk_map cell_ids;
	RK_VEC(struct cell) cells;
	double *scope_mass; // of all links with a vote in it
	uint32_t *scope_link;
	double *edge_count, *edge_sure;
	bool *edge_voted;
	float quality; // of the link to the whole function
	bool shares_only;
};

#define each_link(link, match, function) \
	for (const struct rk_link *link = link_at(match, (match)->first_link[function]); link; \
	     link = link_at(match, link->next))

static const struct rk_link *link_at(const struct rk_match *match, uint32_t id)
{
	return id == RK_NONE ? NULL : &match->links.data[id];
}

bool rk_match_has_counts(const struct rk_match *match, uint32_t new_function)
{
	each_link (link, match, new_function)
		if (link->scale > 0)
			return true;
	return false;
}

struct rk_estimate rk_match_entry(const struct rk_match *match, uint32_t new_function)
{
	struct rk_estimate entry = {0, (float)ENTRY_SURE, (float)ENTRY_SURE};
	each_link (link, match, new_function) {
		if (link->scale <= 0 || link->ends.new_scope)
			continue;
		// How often an inlined copy was entered is not recorded.
		if (link->ends.old_scope || link->kind == RK_LINK_MOVED_CODE)
			entry.ceiling = 0;
		else
			entry.count +=
				(double)rk_link_old(match, link)->counts->entry * link->scale;
	}
	return entry.count > 0 ? entry : (struct rk_estimate){0};
}

uint32_t rk_match_twin(const struct rk_match *match, uint32_t new_function)
{
	uint32_t twin = RK_NONE;
	each_link (link, match, new_function) {
		if (link->scale <= 0)
			continue;
		if (twin != RK_NONE || !link->identical || link->scale < 1)
			return RK_NONE;
		twin = link->ends.old_function;
	}
	return twin;
}

static struct rk_votes votes_of_identical(struct tally *t, const struct rk_counts *counts)
{
	const struct rk_body *body = t->body;
	struct rk_votes votes = {0};
	for (uint32_t i = 0; !t->shares_only && i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		float weight = (float)IDENTICAL_WEIGHT / (float)rk_block_length(body, insn->block);
		rk_push(t->scratch, &votes.blocks,
			(struct rk_block_vote){
				insn->block,
				insn->scope,
				{(double)counts->block[insn->block], weight, weight}});
		if (insn->callee == RK_NONE && rk_insn_calls(body, insn))
			rk_push(t->scratch, &votes.calls, rk_pair(i, i));
	}
	for (uint32_t e = 0; e < body->num_edges; e++)
		rk_push(t->scratch, &votes.edges,
			(struct rk_edge_vote){e, 1, (double)counts->edge[e]});
	return votes;
}

static void add_block_votes(struct tally *t, const struct rk_link *link,
			    const struct rk_votes *votes)
{
	uint32_t id = (uint32_t)(link - t->match->links.data);
	// In code that was largely rewritten, what is left may well run differently, and what was
	// cold may have come to life. In a thin sample a zero says little anyway.
	double sure = pow(link->quality, QUALITY_POWER);
	double zero_sure =
		pow(link->quality, ZERO_QUALITY_POWER) * (t->match->old->sparse ? SPARSE_ZERO : 1);
	double mass = 0;
	rk_each (vote, &votes->blocks)
		mass = fmax(mass, vote->estimate.count);
	mass = (mass + 1e-3) * (link->scale + SHAPE_SCALE);
	rk_each (vote, &votes->blocks) {
		uint32_t c =
			rk_map_number(t->scratch, &t->cell_ids, rk_pair(vote->block, vote->scope));
		if (c == t->cells.len)
			rk_push(t->scratch, &t->cells,
				(struct cell){.block = vote->block,
					      .scope = vote->scope,
					      .last_link = RK_NONE});
		struct cell *cell = &t->cells.data[c];
		if (cell->last_link != id) {
			cell->last_link = id;
			cell->count += vote->estimate.count * link->scale;
			cell->mass += mass;
		}
		cell->floor += vote->estimate.floor * mass * sure;
		cell->ceiling += vote->estimate.ceiling * mass * sure *
				 (vote->estimate.count > 0 ? 1 : zero_sure);
		t->scope_mass[vote->scope] += t->scope_link[vote->scope] == id ? 0 : mass;
		t->scope_link[vote->scope] = id;
	}
}

static void add_target(struct tally *t, const struct rk_link *link, uint32_t insn, uint32_t callee,
		       uint64_t count)
{
	rk_push(t->arena, &t->evidence.targets,
		(struct rk_call){
			insn, callee,
			rk_count_round(ceil((double)count * fmax(link->scale, SHAPE_SCALE)))});
}

static void add_targets(struct tally *t, const struct rk_link *link, const struct rk_votes *votes)
{
	const struct rk_old_function *old = rk_link_old(t->match, link);
	rk_each (pair, &votes->calls) {
		uint32_t insn = rk_low(*pair), direct = t->body->insns[insn].callee;
		rk_call_list calls = rk_calls_at(&old->counts->calls, rk_high(*pair));
		if (direct != RK_NONE) {
			add_target(t, link, insn, direct, rk_calls_total(calls));
			add_target(t, link, insn, RK_NONE,
				   rk_call_skipped(old->body, old->counts, rk_high(*pair)));
			continue;
		}
		calls = rk_match_callees(t->scratch, t->match, &link->ends, rk_high(*pair), insn);
		rk_each (call, &calls)
			add_target(t, link, insn, call->callee, call->count);
	}
}

static void add_link(struct tally *t, const struct rk_link *link)
{
	const struct rk_counts *counts = rk_link_old(t->match, link)->counts;
	struct rk_votes votes =
		link->identical && !counts->opaque ? votes_of_identical(t, counts) : link->votes;
	if (link->absolute && !t->shares_only)
		add_block_votes(t, link, &votes);
	if (link->scale > 0 && !link->ends.new_scope)
		t->quality = fmaxf(t->quality, link->quality);
	rk_each (vote, &votes.edges) {
		double count = vote->count * (link->scale + SHAPE_SCALE) * vote->confidence;
		t->edge_count[vote->edge] += count;
		t->edge_sure[vote->edge] +=
			count * vote->confidence * (link->scale > 0 ? 1 : SHAPE_SURE);
		t->edge_voted[vote->edge] = true;
	}
	add_targets(t, link, &votes);
}

// In code that hardly changed, even a few votes are seldom wrong.
static float confidence(const struct tally *t, float weight)
{
	float sure = weight / (weight + (float)HALF_SURE_WEIGHT);
	return t->quality < CLOSE_QUALITY
		       ? sure
		       : fmaxf(sure, fminf(sure * (float)CLOSE_GAIN, (float)CLOSE_SURE));
}

static void settle_blocks(struct tally *t)
{
	if (!t->cells.len)
		return;
	struct rk_groups by_block =
		rk_group_by(t->scratch, &t->cells.data->block, sizeof(struct cell), t->cells.len,
			    t->body->num_blocks);
	struct rk_estimate *votes = rk_arena_array(t->scratch, struct rk_estimate, t->cells.len);
	for (uint32_t b = 0; b < t->body->num_blocks; b++) {
		uint32_t count = rk_group_size(&by_block, b);
		if (!count)
			continue;
		for (uint32_t k = 0; k < count; k++) {
			const struct cell *cell =
				&t->cells.data[by_block.item[by_block.first[b] + k]];
			// A link that is silent here would have added to the count, so the ceiling
			// suffers.
			votes[k] = (struct rk_estimate){
				fmin(cell->count, (double)RK_COUNT_MAX),
				(float)(cell->floor / cell->mass),
				(float)(cell->ceiling / t->scope_mass[cell->scope])};
		}
		struct rk_estimate median = rk_median(votes, count);
		t->evidence.block[b] = (struct rk_estimate){
			median.count, confidence(t, median.floor), confidence(t, median.ceiling)};
	}
}

static void settle_shares(struct tally *t)
{
	for (uint32_t b = 0; b < t->body->num_blocks; b++) {
		double total = 0, sure = 0;
		rk_each_edge (e, t->body, b) {
			total += t->edge_count[e];
			sure += t->edge_sure[e];
		}
		if (total <= 0 || rk_block_degree(t->body, b) < 2)
			continue;
		t->evidence.share_confidence[b] = (float)(sure / total);
		rk_each_edge (e, t->body, b)
			t->evidence.share[e] =
				t->edge_voted[e] ? (float)(t->edge_count[e] / total) : -1;
	}
}

struct rk_evidence rk_match_evidence(struct rk_arena *arena, const struct rk_match *match,
				     uint32_t new_function, bool shares_only)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = match->new->bodies[new_function];
	struct tally t = {.arena = arena,
			  .scratch = &scratch,
			  .match = match,
			  .body = body,
			  .shares_only = shares_only,
			  .evidence = rk_evidence_new(arena, body),
			  .scope_mass = rk_arena_array(&scratch, double, body->num_scopes),
			  .scope_link = rk_arena_ids(&scratch, body->num_scopes),
			  .edge_count = rk_arena_array(&scratch, double, body->num_edges),
			  .edge_sure = rk_arena_array(&scratch, double, body->num_edges),
			  .edge_voted = rk_arena_array(&scratch, bool, body->num_edges)};
	each_link (link, match, new_function)
		if (link->accepted)
			add_link(&t, link);
	settle_blocks(&t);
	settle_shares(&t);
	rk_calls_normalize(&t.evidence.targets);
	t.evidence.entry = rk_match_entry(match, new_function);
	return t.evidence;
}

// Line tables alone do not say where a function is declared.
static uint64_t any_line(const struct rk_body *body)
{
	uint64_t declared = rk_position_line(&body->scopes[0].declared);
	return declared ? declared : rk_position_line(&body->insns[0].position);
}

static enum rk_basis basis_of_identical(const struct rk_match *match, const struct rk_link *link)
{
	uint64_t old = any_line(rk_link_old(match, link)->body);
	uint64_t new = any_line(match->new->bodies[link->ends.new_function]);
	if (!old || !new)
		return RK_FROM_CODE;
	return rk_line_has_text(&match->lines.old, old) && rk_line_has_text(&match->lines.new, new)
		       ? RK_FROM_SOURCE
		       : RK_FROM_DEBUG_INFO;
}

uint8_t **rk_match_bases(struct rk_arena *arena, const struct rk_match *match)
{
	uint8_t **bases = rk_arena_array(arena, uint8_t *, match->old->num_functions);
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		if (match->old->functions[f].body)
			bases[f] = rk_arena_array(arena, uint8_t,
						  match->old->functions[f].body->num_blocks);
	rk_each (link, &match->links) {
		const struct rk_old_function *old = rk_link_old(match, link);
		uint8_t *basis = bases[link->ends.old_function];
		if (link->scale <= 0)
			continue;
		if (link->identical)
			memset(basis, (int)basis_of_identical(match, link), old->body->num_blocks);
		if (old->counts->opaque)
			basis[0] = RK_MAX(basis[0], RK_FROM_CODE);
		rk_each (voter, &link->votes.voters)
			basis[rk_high(*voter)] =
				(uint8_t)RK_MAX(basis[rk_high(*voter)], rk_low(*voter));
	}
	// Padding and jumps cast no votes, and share the fate of the block that they lead to.
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		for (uint32_t b = 0; bases[f] && b < match->old->functions[f].body->num_blocks; b++)
			bases[f][b] =
				bases[f][rk_body_skip_empty(match->old->functions[f].body, b)];
	return bases;
}
