// Aligns the instructions of a link one to one, in passes that ask for less and less. Each new
// instruction then votes for the count of its partner's block, and its own block takes the weighted
// median. So one instruction that the compiler moved does not mislead:
//
//	in the new block	its partner		votes for	with weight
//	load			in the block's mate	900		1
//	add			in another block	 10		0.35
//	branch			in the block's mate	900		3		median: 900
//
// Compilers also copy and merge code. Instructions with the same place, column, operation and
// operands form a *family*, which runs as often in all in both builds. If one old member ran 900
// times and there are two new ones, each votes for "at most 900". If two old members ran 600 and
// 300 times and there is one new one, it votes for 900.
#include "base/tuned.h"
#include "match/callees.h"
#include "match/flattened.h"
#include "match/median.h"
#include "match/pairing.h"
#include "match/pairs.h"
#include "match/switches.h"

#include <math.h>

// What two tokens must share in one pass.
enum {
	MATES = 1,
	PLACE = 2,
	LINE = 4,
	COLUMN = 8,
	DETAIL = 16
};

struct family {
	uint32_t blocks[2], last_block[2];
	uint32_t hottest; // old token
	double total;	  // of the old blocks' counts
	double unclaimed; // of those that no new token is aligned to
};

struct ballot {
	struct rk_pairing *p;
	uint32_t *partner[2]; // [token of the old side, of the new side]
	uint32_t *family[2];
	float *weight;	// [new token]
	rk_ids open[2]; // tokens without partners
	RK_VEC(struct family) families;
	uint32_t threaded; // the new token that a switch became, or RK_NONE; see
			   // align_threaded_switch
	uint8_t *basis;	   // [old side's block]
	struct rk_switches switches;
};

static const struct rk_half *side_of(const struct ballot *b, bool is_new)
{
	return is_new ? &b->p->new : &b->p->old;
}

static double old_count(const struct ballot *b, uint32_t token)
{
	return (double)b->p->counts->block[b->p->old.tokens.data[token].insn->block];
}

static inline uint64_t token_key(const struct rk_pairing *p, const struct rk_token *token,
				 bool is_new, unsigned shared)
{
	uint32_t block = is_new && shared & MATES ? p->new.mate[token->block] : token->block;
	if ((shared & PLACE && !token->place) || (shared & LINE && !token->line) ||
	    (shared & MATES && block == RK_NONE))
		return 0;
	uint64_t key = rk_pair(token->op, shared & DETAIL ? token->detail : 0);
	key = rk_mix(key, shared & PLACE ? token->place : shared & LINE ? token->line : 0);
	return rk_mix(key,
		      rk_pair(shared & MATES ? block : 0, shared & COLUMN ? token->column : 0));
}

static void find_families(struct ballot *b)
{
	struct rk_pairing *p = b->p;
	struct rk_map ids = {0};
	rk_map_reserve(p->arena, &ids, p->old.tokens.len + 1);
	rk_vec_reserve(p->arena, &b->families, p->old.tokens.len);
	for (int is_new = 0; is_new < 2; is_new++) {
		const struct rk_half *side = side_of(b, is_new);
		for (uint32_t t = 0; t < side->tokens.len; t++) {
			const struct rk_token *token = &side->tokens.data[t];
			if (token->absent)
				continue;
			b->open[is_new].data[b->open[is_new].len++] = t;
			uint64_t key = token_key(p, token, is_new, PLACE | COLUMN | DETAIL);
			uint32_t id = !key     ? RK_NONE
				      : is_new ? rk_map_get(&ids, key)
					       : rk_map_number(p->arena, &ids, key);
			if (id == b->families.len)
				rk_push(p->arena, &b->families,
					(struct family){.last_block = {RK_NONE, RK_NONE},
							.hottest = t});
			if (id == RK_NONE ||
			    b->families.data[id].last_block[is_new] == token->block)
				continue;
			struct family *family = &b->families.data[id];
			b->family[is_new][t] = id;
			family->last_block[is_new] = token->block;
			family->blocks[is_new]++;
			family->total += is_new ? 0 : old_count(b, t);
			if (!is_new && old_count(b, t) > old_count(b, family->hottest))
				family->hottest = t;
		}
	}
}

static struct family *family_of(const struct ballot *b, bool is_new, uint32_t token)
{
	return b->family[is_new][token] == RK_NONE ? NULL
						   : &b->families.data[b->family[is_new][token]];
}

// Tokens whose family the other side has too are aligned within it or not at all.
static uint64_t *open_keys(struct ballot *b, bool is_new, unsigned shared)
{
	rk_ids *open = &b->open[is_new];
	uint64_t *keys = rk_arena_array(b->p->arena, uint64_t, open->len);
	bool exact = (shared & ~(unsigned)MATES) == (PLACE | COLUMN | DETAIL);
	uint32_t kept = 0;
	rk_each (t, open) {
		const struct family *family = exact ? NULL : family_of(b, is_new, *t);
		if (b->partner[is_new][*t] != RK_NONE || (family && family->blocks[!is_new]))
			continue;
		keys[kept] = token_key(b->p, &side_of(b, is_new)->tokens.data[*t], is_new, shared);
		open->data[kept++] = *t;
	}
	open->len = kept;
	return keys;
}

static bool any_key(const uint64_t *keys, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (keys[i])
			return true;
	return false;
}

static void align(struct ballot *b, unsigned shared, enum rk_ties ties, double weight)
{
	if (!b->open[0].len || !b->open[1].len || (shared & LINE && !b->p->has_strays))
		return;
	const uint64_t *new = open_keys(b, true, shared);
	if (!any_key(new, b->open[1].len))
		return;
	const uint64_t *old = open_keys(b, false, shared);
	rk_keys pairs = rk_pair_equal(b->p->arena, old, b->open[0].len, new, b->open[1].len, ties);
	rk_each (pair, &pairs) {
		uint32_t from = b->open[0].data[rk_high(*pair)],
			 to = b->open[1].data[rk_low(*pair)];
		b->partner[0][from] = to;
		b->partner[1][to] = from;
		float likeness = b->p->mate_likeness[b->p->new.tokens.data[to].block];
		b->weight[to] = (float)weight * (shared & (PLACE | LINE) ? 1 : likeness);
	}
}

// Whether most ways into a new block come from mates of blocks that lead to its own mate.
static bool is_entered_alike(const struct rk_pairing *p, uint32_t new)
{
	const struct rk_body *body = p->new.body;
	uint32_t block = p->new.blocks.data[new], alike = 0;
	if (!new)
		return !p->new.mate[new];
	rk_each_member (way, &body->incoming, block) {
		uint32_t from = rk_side_block(&p->new, body->edges[*way].from);
		if (from == RK_NONE || p->new.mate[from] == RK_NONE)
			continue;
		uint32_t old = p->old.blocks.data[p->new.mate[from]];
		bool leads = rk_block_degree(p->old.body, old) > 2; // a table, too long to search
		for (uint32_t e = 0; !leads && e < rk_block_degree(p->old.body, old); e++)
			leads = rk_side_target(&p->old, p->old.body->blocks[old].first_edge + e) ==
				p->new.mate[new];
		alike += leads;
	}
	return 2 * alike > rk_group_size(&body->incoming, block);
}

// The side's token for the indirect jump that ends a block, if it has no partner yet; else RK_NONE.
static uint32_t open_dispatch(const struct ballot *b, bool is_new, uint32_t block)
{
	const struct rk_half *side = side_of(b, is_new);
	uint32_t t = side->first_token[block + 1] - 1;
	return side->tokens.data[t].insn->kind == RK_INSN_INDIRECT_JUMP &&
			       !side->tokens.data[t].absent && b->partner[is_new][t] == RK_NONE
		       ? t
		       : RK_NONE;
}

static uint32_t count_dispatches(const struct rk_half *side)
{
	uint32_t count = 0;
	rk_each (block, &side->blocks)
		count += rk_block_last(side->body, *block)->kind == RK_INSN_INDIRECT_JUMP;
	return count;
}

// Compilers merge the dispatch jumps of an interpreter and copy them out again, which leaves them
// with no line or with another handler's. Such a jump is known by the block that it ends.
static void align_dispatches(struct ballot *b)
{
	const struct rk_pairing *p = b->p;
	// A jump that stands for several old ones does not go where any one of them went.
	if (2 * count_dispatches(&p->new) <= count_dispatches(&p->old))
		return;
	for (uint32_t new = 0; new < p->new.blocks.len; new ++) {
		uint32_t old = p->new.mate[new], to = open_dispatch(b, true, new),
			 from = old == RK_NONE ? RK_NONE : open_dispatch(b, false, old);
		if (from == RK_NONE || to == RK_NONE)
			continue;
		bool has_line = false;
		for (uint32_t t = p->new.first_token[new]; t < to; t++)
			has_line |= b->partner[1][t] != RK_NONE &&
				    p->old.tokens.data[b->partner[1][t]].block == old;
		if (has_line || is_entered_alike(p, new)) {
			b->partner[0][from] = to;
			b->partner[1][to] = from;
			b->weight[to] = 1;
		}
	}
}

// The side's block with the most cases, or RK_NONE if it has no jump with that many.
static uint32_t widest_dispatch(const struct rk_half *side)
{
	uint32_t widest = RK_NONE, most = LEAST_HANDLERS - 1;
	for (uint32_t k = 0; k < side->blocks.len; k++)
		if (rk_block_degree(side->body, side->blocks.data[k]) > most) {
			widest = k;
			most = rk_block_degree(side->body, side->blocks.data[k]);
		}
	return widest;
}

// gcc leads the handlers' jumps through one more block.
static bool is_shared_dispatch(const struct rk_half *side, uint32_t k)
{
	const struct rk_body *body = side->body;
	uint32_t block = side->blocks.data[k], ways = rk_group_size(&body->incoming, block);
	for (uint32_t i = body->incoming.first[block]; i < body->incoming.first[block + 1]; i++) {
		uint32_t from = body->edges[body->incoming.item[i]].from;
		if (body->blocks[from].flags & RK_BLOCK_EMPTY)
			ways = RK_MAX(ways, rk_group_size(&body->incoming, from));
	}
	return 2 * ways > rk_block_degree(body, block);
}

// A compiler's own graph has one jump, without a line, for all computed gotos. Where that has taken
// the place of a switch, each handler has its own copy of the code that stood before the switch.
static void align_threaded_switch(struct ballot *b)
{
	const struct rk_pairing *p = b->p;
	uint32_t old = widest_dispatch(&p->old), new = widest_dispatch(&p->new);
	if (old == RK_NONE || new == RK_NONE || is_shared_dispatch(&p->old, old) ||
	    !is_shared_dispatch(&p->new, new))
		return;
	uint32_t from = open_dispatch(b, false, old), to = open_dispatch(b, true, new);
	if (from == RK_NONE || to == RK_NONE || p->new.tokens.data[to].place)
		return;
	b->partner[0][from] = to;
	b->partner[1][to] = from;
	b->weight[to] = 1;
	b->threaded = to;
}

static void align_tokens(struct ballot *b)
{
	align(b, MATES | PLACE | COLUMN | DETAIL, RK_TIES_IN_ORDER, 1);
	align(b, PLACE | COLUMN | DETAIL, RK_TIES_UNPAIRED, UNMATED_VOTE);
	align(b, PLACE | COLUMN | DETAIL, RK_TIES_IN_ORDER, AMBIGUOUS_VOTE);
	align(b, MATES | PLACE | DETAIL, RK_TIES_IN_ORDER, 1);
	align(b, MATES | PLACE, RK_TIES_IN_ORDER, OTHER_OPERANDS_VOTE);
	if (b->p->link->kind != RK_LINK_MOVED_CODE) {
		align_dispatches(b);
		align_threaded_switch(b);
	}
	align(b, PLACE | DETAIL, RK_TIES_UNPAIRED, UNMATED_VOTE);
	align(b, PLACE | COLUMN, RK_TIES_UNPAIRED, UNMATED_VOTE);
	align(b, MATES | LINE, RK_TIES_IN_ORDER, LINE_VOTE);
	align(b, LINE | DETAIL, RK_TIES_UNPAIRED, STRAY_VOTE);
	align(b, PLACE, RK_TIES_UNPAIRED, AMBIGUOUS_VOTE);
	if (b->p->link->kind != RK_LINK_MOVED_CODE) {
		align(b, MATES | DETAIL, RK_TIES_IN_ORDER, CODE_VOTE);
		align(b, MATES, RK_TIES_IN_ORDER, CODE_VOTE / 2);
	}
	for (uint32_t t = 0; t < b->p->old.tokens.len; t++)
		if (family_of(b, false, t) && b->partner[0][t] == RK_NONE)
			family_of(b, false, t)->unclaimed += old_count(b, t);
}

// The counts that the old instructions of one place have.
struct nearby {
	uint32_t hottest;
	double least;
};

static struct nearby *survey_places(struct ballot *b, struct rk_map *ids)
{
	struct rk_pairing *p = b->p;
	struct nearby *places = rk_arena_array(p->arena, struct nearby, p->old.tokens.len);
	for (uint32_t t = 0; t < p->old.tokens.len; t++) {
		if (!p->old.tokens.data[t].place || p->old.tokens.data[t].absent)
			continue;
		uint32_t known = ids->len,
			 id = rk_map_number(p->arena, ids, p->old.tokens.data[t].place);
		if (id == known)
			places[id] = (struct nearby){t, old_count(b, t)};
		if (old_count(b, t) > old_count(b, places[id].hottest))
			places[id].hottest = t;
		places[id].least = fmin(places[id].least, old_count(b, t));
	}
	return places;
}

static void credit(struct ballot *b, uint32_t old_token, const struct rk_token *new)
{
	const struct rk_token *old = &b->p->old.tokens.data[old_token];
	enum rk_basis basis = RK_FROM_CODE;
	if ((old->place && old->place == new->place) || (old->line && old->line == new->line))
		basis = rk_line_has_text(&b->p->match->lines.old,
					 rk_position_line(&old->insn->position))
				? RK_FROM_SOURCE
				: RK_FROM_DEBUG_INFO;
	b->basis[old->block] = (uint8_t)RK_MAX(b->basis[old->block], basis);
}

static void vote_on_transfer(struct ballot *b, uint32_t old_token, const struct rk_token *new,
			     float weight, bool aligned)
{
	struct rk_pairing *p = b->p;
	const struct rk_token *old = &p->old.tokens.data[old_token];
	uint32_t old_insn = (uint32_t)(old->insn - p->old.body->insns),
		 new_insn = (uint32_t)(new->insn - p->new.body->insns);
	if ((new->insn->kind == RK_INSN_BRANCH || new->insn->kind == RK_INSN_INDIRECT_JUMP) &&
	    !rk_table_change(p, &b->switches, (uint32_t)(new - p->new.tokens.data), old_token))
		rk_vote_on_edges(p, old->block, new->block, weight);
	if (!rk_insn_calls(p->old.body, old->insn) || !rk_insn_calls(p->new.body, new->insn))
		return;
	if (new->insn->callee == RK_NONE || rk_call_skipped(p->old.body, p->counts, old_insn))
		rk_push(p->arena, &p->link->votes.calls, rk_pair(old_insn, new_insn));
	if (aligned)
		rk_follow_call(p->match, p->arena, p->link, old_insn, new_insn);
}

static bool is_edited(const struct rk_pairing *p, const struct rk_token *old,
		      const struct rk_token *new)
{
	return !rk_lines_equal(&p->match->lines, rk_position_line(&old->insn->position),
			       rk_position_line(&new->insn->position));
}

// The vote of a token with a partner or a family; one of no weight if it has neither.
static struct rk_estimate vote_of(struct ballot *b, uint32_t t)
{
	const struct rk_token *token = &b->p->new.tokens.data[t];
	const struct family *family = family_of(b, true, t);
	uint32_t partner = b->partner[1][t],
		 model = partner == RK_NONE && family ? family->hottest : partner;
	if (model == RK_NONE)
		return (struct rk_estimate){0};
	float sure = partner == RK_NONE ? (float)UNMATED_VOTE : b->weight[t];
	if (is_edited(b->p, &b->p->old.tokens.data[model], token))
		sure *= (float)EDITED_VOTE;
	if (!b->p->supported[token->block] && t != b->threaded)
		sure *= (float)ISOLATED_VOTE;
	float weight = sure * rk_token_weight(token);
	credit(b, model, token);
	if (token->insn->kind >= RK_INSN_CALL)
		vote_on_transfer(b, model, token, sure, partner != RK_NONE);
	const struct rk_pairing *p = b->p;
	uint32_t old = p->old.tokens.data[model].block;
	double count = (double)p->counts->block[p->old.blocks.data[rk_flattened_head(
		p, false, b->partner[0], old, token->block)]];
	if (rk_flattened_head(p, true, b->partner[1], token->block, old) != token->block)
		return (struct rk_estimate){count, 0, weight * (float)COPY_CEILING};
	if (b->threaded != RK_NONE && t != b->threaded && count > 0 &&
	    count >= old_count(b, b->partner[1][b->threaded]) * EVERY_DISPATCH)
		return (struct rk_estimate){count, 0, weight * (float)COPY_CEILING};
	if (family && family->blocks[1] > family->blocks[0] && family->total > 0)
		return (struct rk_estimate){partner == RK_NONE ? family->total : count,
					    weight * (float)COPY_FLOOR,
					    weight * (float)COPY_CEILING};
	if (family && family->unclaimed > 0) {
		count += family->unclaimed / family->blocks[1];
		weight *= (float)MERGED_VOTE;
	}
	return (struct rk_estimate){count, weight, weight};
}

// Splits the block's estimate among its scopes, by how much each of them voted.
static void add_block_votes(struct ballot *b, uint32_t block, struct rk_estimate median,
			    const float *voted)
{
	struct rk_pairing *p = b->p;
	uint32_t first = p->new.first_token[block], end = p->new.first_token[block + 1];
	float total = 0, part = 0;
	for (uint32_t t = first; t < end; t++)
		total += voted[t];
	for (uint32_t t = first; t < end; t++) {
		const struct rk_insn *insn = p->new.tokens.data[t].insn;
		part += voted[t] / total;
		if (part <= 0 ||
		    (t + 1 < end && p->new.tokens.data[t + 1].insn->scope == insn->scope))
			continue;
		rk_push(p->arena, &p->link->votes.blocks,
			(struct rk_block_vote){
				insn->block,
				insn->scope,
				{median.count, median.floor * part, median.ceiling * part}});
		part = 0;
	}
}

// Compilers copy instructions into other blocks. If no branch or call voted in a block that makes
// a new call, the block is new.
static bool only_strays_voted(const struct rk_pairing *p, uint32_t block, const float *voted)
{
	bool new_call = false;
	for (uint32_t t = p->new.first_token[block]; t < p->new.first_token[block + 1]; t++) {
		const struct rk_token *token = &p->new.tokens.data[t];
		if (voted[t] > 0 && rk_token_weight(token) > STORE_WEIGHT)
			return false;
		new_call |= token->insn->kind == RK_INSN_CALL && !token->place;
	}
	return new_call;
}

static void count_votes(struct ballot *b)
{
	struct rk_pairing *p = b->p;
	struct rk_map place_ids = {0};
	const struct nearby *places = survey_places(b, &place_ids);
	struct rk_estimate *votes = rk_arena_array(p->arena, struct rk_estimate, p->new.tokens.len);
	float *voted = rk_arena_array(p->arena, float, p->new.tokens.len);
	for (uint32_t block = 0; block < p->new.blocks.len; block++) {
		uint32_t num_votes = 0;
		for (uint32_t t = p->new.first_token[block]; t < p->new.first_token[block + 1];
		     t++) {
			const struct rk_token *token = &p->new.tokens.data[t];
			struct rk_estimate vote =
				token->absent ? (struct rk_estimate){0} : vote_of(b, t);
			uint32_t place = rk_estimate_known(&vote) || token->absent
						 ? RK_NONE
						 : rk_map_get(&place_ids, token->place);
			if (place != RK_NONE) {
				float weight = (float)NEARBY_VOTE * rk_token_weight(token);
				double most = old_count(b, places[place].hottest);
				vote = (struct rk_estimate){
					most, places[place].least >= most ? weight / 2 : 0, weight};
				credit(b, places[place].hottest, token);
			}
			// A node of a tree runs at most as often as the table that stands for it.
			int change = rk_table_change(p, &b->switches, t, b->partner[1][t]);
			vote.floor = change < 0 ? 0 : vote.floor;
			vote.ceiling = change > 0 ? 0 : vote.ceiling;
			voted[t] = vote.floor + vote.ceiling;
			if (voted[t] > 0)
				votes[num_votes++] = vote;
		}
		if (num_votes && !only_strays_voted(p, block, voted))
			add_block_votes(b, block, rk_median(votes, num_votes), voted);
	}
}

// The share of a side's tokens that have a counterpart, where one by code alone counts for less.
static float aligned_share(const struct ballot *b, bool is_new)
{
	const struct rk_half *side = side_of(b, is_new);
	float aligned = 0, total = 0;
	for (uint32_t t = 0; t < side->tokens.len; t++) {
		const struct rk_token *token = &side->tokens.data[t];
		const struct family *family = family_of(b, is_new, t);
		uint32_t partner = b->partner[is_new][t];
		float sure = partner == RK_NONE
				     ? 0
				     : fminf(b->weight[is_new ? t : partner] / (float)CODE_VOTE, 1);
		total += rk_token_weight(token);
		aligned += rk_token_weight(token) *
			   (token->absent || (family && family->blocks[!is_new]) ? 1 : sure);
	}
	return total > 0 ? aligned / total : 0;
}

// The share of the new tokens with a line, whose line is not new.
static float inherited_share(const struct rk_pairing *p)
{
	uint32_t inherited = 0, total = 0;
	rk_each (token, &p->new.tokens) {
		uint64_t line = rk_position_line(&token->insn->position);
		inherited += token->place || rk_line_partner(&p->match->lines.new, line);
		total += token->place || line;
	}
	return (float)inherited / (float)RK_MAX(total, 1);
}

void rk_cast_votes(struct rk_pairing *p)
{
	struct ballot b = {.p = p,
			   .switches = rk_find_switches(p),
			   .threaded = RK_NONE,
			   .weight = rk_arena_array(p->arena, float, p->new.tokens.len),
			   .basis = rk_arena_array(p->arena, uint8_t, p->old.blocks.len)};
	for (int is_new = 0; is_new < 2; is_new++) {
		uint32_t count = side_of(&b, is_new)->tokens.len;
		b.partner[is_new] = rk_arena_ids(p->arena, count);
		b.family[is_new] = rk_arena_ids(p->arena, count);
		b.open[is_new].data = rk_arena_ids(p->arena, count);
	}
	find_families(&b);
	align_tokens(&b);
	count_votes(&b);
	rk_vote_on_trees(p, &b.switches);
	for (uint32_t t = 0; t < p->old.tokens.len; t++)
		if (family_of(&b, false, t) && family_of(&b, false, t)->blocks[1])
			credit(&b, t, &p->old.tokens.data[t]);
	for (uint32_t block = 0; block < p->old.blocks.len; block++)
		if (b.basis[block] && p->counts->block[p->old.blocks.data[block]])
			rk_push(p->arena, &p->link->votes.voters,
				rk_pair(p->old.blocks.data[block], b.basis[block]));
	float old = aligned_share(&b, false), new = aligned_share(&b, true);
	p->link->quality =
		p->link->kind == RK_LINK_OTHER_CALLEE ? (old + new) / 2 : fmaxf(old, new);
	// A piece is compiled quite differently once it stands alone, so its lines must speak for
	// it.
	if (p->link->kind == RK_LINK_MOVED_CODE && p->link->portion > 0 &&
	    p->match->old_function[p->link->ends.new_function] == RK_NONE)
		p->link->quality = fmaxf(p->link->quality, PIECE_QUALITY * inherited_share(p));
}
