// Gives each block at most one *mate* in the other build. A block is a set of *features*: hashes of
// its instructions' lines, columns, operations and operands. A feature weighs less the more blocks
// have it. The *likeness* of two blocks is the share of their weight that they have in common.
//
// Here a macro on line 9 has made two blocks that look the same, and the new build reorders them:
//
//	old	A (line 7) -> B (line 9)	C (line 8) -> D (line 9)
//	new	c (line 8) -> d (line 9)	a (line 7) -> b (line 9)
//
// Pairs are taken from a queue, the best first. A-a and C-c have no rivals, so they come first.
// B is as like d as it is like b, which lowers the priority of both pairs. But once A-a is taken,
// it *vouches* for the pair of its successors: B-b gains priority, and so wins over B-d. Any tie
// that is left goes by the order of the blocks.
#include "base/heap.h"
#include "base/tuned.h"
#include "match/pairing.h"

#include <math.h>

#define PRIORITY_UNITS 65536.0F

enum {
	FEATURES_PER_TOKEN = 6,
};

struct candidate {
	uint32_t old, new;
	float likeness, priority;
};

struct feature {
	float weight;
	uint32_t holders[2];
	uint32_t last_block; // numbered across both sides
};

struct matcher {
	struct rk_pairing *p;
	struct rk_map feature_ids, candidate_ids;
	RK_VEC(struct feature) features;
	RK_VEC(struct candidate) candidates;
	rk_heap queue;
};

static inline void add_feature(struct matcher *m, rk_ids *list, bool is_new, uint32_t block,
			       uint64_t key, double weight)
{
	uint32_t id = rk_map_number(m->p->arena, &m->feature_ids, key);
	struct feature *feature = &m->features.data[id];
	if (id == m->features.len) {
		*feature = (struct feature){.last_block = RK_NONE};
		m->features.len++;
	}
	feature->weight = RK_MAX(feature->weight, (float)weight);
	// A branch on this would often be mispredicted.
	bool first_in_block = feature->last_block != block;
	feature->last_block = block;
	feature->holders[is_new] += first_in_block;
	list->data[list->len] = id;
	list->len += first_in_block;
}

static void add_token(struct matcher *m, rk_ids *list, bool is_new, const struct rk_token *token)
{
	uint32_t block = token->block + (is_new ? m->p->old.blocks.len : 0);
	double weight = token->absent ? 1 : rk_token_weight(token);
	uint64_t operands = rk_pair(token->op, token->detail);
	if (token->place)
		add_feature(m, list, is_new, block, token->place, PLACE_FACTOR * weight);
	if (token->line)
		add_feature(m, list, is_new, block, rk_mix(1, token->line), LINE_FACTOR * weight);
	if (token->absent || (token->place && token->insn->kind == RK_INSN_SHUFFLE))
		return;
	if (token->place) {
		uint64_t spot = rk_mix(token->place, token->column);
		add_feature(m, list, is_new, block, spot, COLUMN_FACTOR * weight);
		add_feature(m, list, is_new, block, rk_mix(spot, operands), weight);
		add_feature(m, list, is_new, block, rk_mix(~token->place, token->op),
			    OPERATION_FACTOR * weight);
	}
	add_feature(m, list, is_new, block, rk_mix(2, operands), OPERANDS_FACTOR * weight);
}

static void list_features(struct matcher *m, struct rk_half *side, bool is_new)
{
	rk_ids list = {0};
	rk_vec_reserve(m->p->arena, &list, side->tokens.len * FEATURES_PER_TOKEN);
	side->first_feature = rk_arena_array(m->p->arena, uint32_t, side->blocks.len + 1);
	for (uint32_t b = 0; b < side->blocks.len; b++) {
		for (uint32_t t = side->first_token[b]; t < side->first_token[b + 1]; t++)
			add_token(m, &list, is_new, &side->tokens.data[t]);
		side->first_feature[b + 1] = list.len;
	}
	side->features = list.data;
}

// Sums each block's weight, and keeps only the features that both sides have, in ascending order.
// Returns the blocks that hold each.
static struct rk_groups weigh_blocks(struct matcher *m, struct rk_half *side)
{
	struct rk_arena *arena = m->p->arena;
	uint32_t total = side->first_feature[side->blocks.len], shared = 0;
	uint32_t *block_of = rk_arena_ids(arena, total),
		 *next = rk_arena_ids(arena, side->blocks.len);
	side->mass = rk_arena_array(arena, float, side->blocks.len);
	for (uint32_t b = 0, k = 0; b < side->blocks.len; b++) {
		next[b] = side->first_feature[b] = shared;
		for (; k < side->first_feature[b + 1]; k++) {
			const struct feature *feature = &m->features.data[side->features[k]];
			side->mass[b] += m->p->feature_weight[side->features[k]];
			block_of[shared] = b;
			side->features[shared] = side->features[k];
			shared += RK_MIN(feature->holders[0], feature->holders[1]) > 0;
		}
	}
	side->first_feature[side->blocks.len] = shared;
	struct rk_groups holders =
		rk_group_by(arena, side->features, sizeof(uint32_t), shared, m->features.len);
	for (uint32_t f = 0; f < m->features.len; f++) {
		for (uint32_t k = holders.first[f]; k < holders.first[f + 1]; k++) {
			holders.item[k] = block_of[holders.item[k]];
			side->features[next[holders.item[k]]++] = f;
		}
	}
	return holders;
}

float rk_block_likeness(const struct rk_pairing *p, uint32_t old, uint32_t new)
{
	if (old == RK_NONE || new == RK_NONE)
		return 0;
	float shared = 0;
	uint32_t i = p->old.first_feature[old], j = p->new.first_feature[new];
	while (i < p->old.first_feature[old + 1] && j < p->new.first_feature[new + 1]) {
		uint32_t x = p->old.features[i], y = p->new.features[j];
		shared += x == y ? p->feature_weight[x] : 0;
		i += x <= y;
		j += y <= x;
	}
	return shared > 0 ? 2 * shared / (p->old.mass[old] + p->new.mass[new]) : 0;
}

static struct candidate *find_candidate(struct matcher *m, uint32_t old, uint32_t new)
{
	uint32_t id = rk_map_number(m->p->arena, &m->candidate_ids, rk_pair(old, new));
	if (id == m->candidates.len) {
		float likeness = rk_block_likeness(m->p, old, new);
		// A pair that no rare feature proposed has look-alikes.
		rk_push(m->p->arena, &m->candidates,
			(struct candidate){old, new, likeness,
					   likeness *(float)(1 - RIVAL_PENALTY)});
	}
	return &m->candidates.data[id];
}

static void enqueue(struct matcher *m, const struct candidate *c)
{
	rk_heap_push(m->p->arena, &m->queue, -(int64_t)(c->priority * PRIORITY_UNITS),
		     rk_pair(c->old, c->new));
}

static void propose_for(struct matcher *m, const struct rk_groups *holders, uint32_t new,
			float *shared, rk_ids *touched)
{
	const struct rk_pairing *p = m->p;
	touched->len = 0;
	for (uint32_t k = p->new.first_feature[new]; k < p->new.first_feature[new + 1]; k++) {
		uint32_t f = p->new.features[k];
		for (uint32_t h = holders->first[f];
		     rk_group_size(holders, f) <= MAX_FEATURE_HOLDERS && h < holders->first[f + 1];
		     h++) {
			if (shared[holders->item[h]] <= 0)
				rk_push(p->arena, touched, holders->item[h]);
			shared[holders->item[h]] += p->feature_weight[f];
		}
	}
	rk_each (old, touched)
		shared[*old] /= p->old.mass[*old] + p->new.mass[new];
	float top = 0;
	for (unsigned taken = 0; taken < MAX_BLOCK_CANDIDATES && touched->len; taken++) {
		uint32_t best = touched->data[0];
		rk_each (old, touched)
			best = shared[*old] > shared[best] ? *old : best;
		if (shared[best] <= top / 3)
			break;
		top = RK_MAX(top, shared[best]);
		find_candidate(m, best, new);
		shared[best] = 0;
	}
	rk_each (old, touched)
		shared[*old] = 0;
}

struct rivals {
	float best, second;
};

static void add_rival(struct rivals *rivals, float likeness)
{
	rivals->second = RK_MAX(rivals->second, RK_MIN(rivals->best, likeness));
	rivals->best = RK_MAX(rivals->best, likeness);
}

static float rival_of(const struct rivals *rivals, float likeness)
{
	return likeness >= rivals->best ? rivals->second : rivals->best;
}

static void propose(struct matcher *m, const struct rk_groups *holders)
{
	struct rk_pairing *p = m->p;
	float *shared = rk_arena_array(p->arena, float, p->old.blocks.len);
	rk_ids touched = {0};
	for (uint32_t new = 0; new < p->new.blocks.len; new ++)
		propose_for(m, holders, new, shared, &touched);
	struct rivals *of_old = rk_arena_array(p->arena, struct rivals, p->old.blocks.len);
	struct rivals *of_new = rk_arena_array(p->arena, struct rivals, p->new.blocks.len);
	rk_each (c, &m->candidates) {
		add_rival(&of_old[c->old], c->likeness);
		add_rival(&of_new[c->new], c->likeness);
	}
	rk_each (c, &m->candidates) {
		float rival = fmaxf(rival_of(&of_old[c->old], c->likeness),
				    rival_of(&of_new[c->new], c->likeness));
		c->priority = c->likeness - (float)RIVAL_PENALTY * fminf(rival, c->likeness);
		if (c->likeness >= LEAST_ALONE)
			enqueue(m, c);
	}
}

static void vouch(struct matcher *m, uint32_t old, uint32_t new, double bonus)
{
	if (old == RK_NONE || new == RK_NONE || m->p->old.mate[old] != RK_NONE ||
	    m->p->new.mate[new] != RK_NONE)
		return;
	struct candidate *c = find_candidate(m, old, new);
	if (c->likeness < LEAST_VOUCHED)
		return;
	c->priority += (float)bonus * sqrtf(c->likeness);
	enqueue(m, c);
}

static void vouch_for_successors(struct matcher *m, uint32_t old_block, uint32_t new_block)
{
	const struct rk_half *old = &m->p->old, *new = &m->p->new;
	uint32_t old_first = old->body->blocks[old_block].first_edge,
		 new_first = new->body->blocks[new_block].first_edge;
	uint32_t old_degree = rk_block_degree(old->body, old_block),
		 new_degree = rk_block_degree(new->body, new_block);
	if (old_degree > MAX_NEIGHBOURS || new_degree > MAX_NEIGHBOURS) {
		for (uint32_t k = 0; k < RK_MIN(old_degree, new_degree); k++)
			vouch(m, rk_side_target(old, old_first + k),
			      rk_side_target(new, new_first + k), SAME_WAY_BONUS);
		return;
	}
	unsigned flipped = rk_block_last(old->body, old_block)->condition ^
			   rk_block_last(new->body, new_block)->condition;
	for (uint32_t i = 0; i < old_degree; i++)
		for (uint32_t j = 0; j < new_degree; j++)
			vouch(m, rk_side_target(old, old_first + i),
			      rk_side_target(new, new_first + j),
			      NEIGHBOUR_BONUS + ((i ^ j) == flipped ? SAME_WAY_BONUS : 0));
}

// Stores up to MAX_NEIGHBOURS of the side's blocks that lead to `block`; none if there are more.
static uint32_t list_predecessors(const struct rk_half *side, uint32_t block, uint32_t *out)
{
	const struct rk_body *body = side->body;
	uint32_t count = rk_group_size(&body->incoming, block);
	for (uint32_t k = 0; count <= MAX_NEIGHBOURS && k < count; k++) {
		uint32_t from =
			body->edges[body->incoming.item[body->incoming.first[block] + k]].from;
		if (body->blocks[from].flags & RK_BLOCK_EMPTY &&
		    rk_group_size(&body->incoming, from) == 1)
			from = body->edges[body->incoming.item[body->incoming.first[from]]].from;
		out[k] = rk_side_block(side, from);
	}
	return count <= MAX_NEIGHBOURS ? count : 0;
}

static void vouch_for_predecessors(struct matcher *m, uint32_t old_block, uint32_t new_block)
{
	uint32_t old[MAX_NEIGHBOURS], new[MAX_NEIGHBOURS];
	uint32_t num_old = list_predecessors(&m->p->old, old_block, old),
		 num_new = list_predecessors(&m->p->new, new_block, new);
	for (uint32_t i = 0; i < num_old; i++)
		for (uint32_t j = 0; j < num_new; j++)
			vouch(m, old[i], new[j],
			      num_old == 1 && num_new == 1 ? NEIGHBOUR_BONUS : NEIGHBOUR_BONUS / 2);
}

static void take_best_first(struct matcher *m)
{
	struct rk_pairing *p = m->p;
	bool neighbours = !p->match->options.disabled[RK_STAGE_NEIGHBOURS];
	if (neighbours && p->link->kind != RK_LINK_MOVED_CODE)
		vouch(m, 0, 0,
		      p->link->ends.old_scope || p->link->ends.new_scope ? SAME_WAY_BONUS
									 : 2 * NEIGHBOUR_BONUS);
	while (m->queue.len) {
		uint64_t pair = rk_heap_pop(&m->queue).item;
		uint32_t old = rk_high(pair), new = rk_low(pair);
		if (p->old.mate[old] != RK_NONE || p->new.mate[new] != RK_NONE)
			continue;
		p->old.mate[old] = new;
		p->new.mate[new] = old;
		p->mate_likeness[new] = find_candidate(m, old, new)->likeness;
		if (neighbours) {
			vouch_for_successors(m, p->old.blocks.data[old], p->new.blocks.data[new]);
			vouch_for_predecessors(m, p->old.blocks.data[old], p->new.blocks.data[new]);
		}
	}
}

static void find_support(struct rk_pairing *p)
{
	struct rk_map old_edges = {0};
	rk_map_reserve(p->arena, &old_edges, 2 * (size_t)p->old.blocks.len);
	for (uint32_t old = 0; old < p->old.blocks.len; old++)
		rk_each_edge (e, p->old.body, p->old.blocks.data[old])
			rk_map_add(p->arena, &old_edges, rk_pair(old, rk_side_target(&p->old, e)),
				   e);
	p->supported = rk_arena_array(p->arena, bool, p->new.blocks.len);
	p->supported[0] = p->new.blocks.len == 1;
	for (uint32_t new = 0; new < p->new.blocks.len; new ++) {
		rk_each_edge (e, p->new.body, p->new.blocks.data[new]) {
			uint32_t to = rk_side_target(&p->new, e);
			uint32_t mate = to == RK_NONE ? RK_NONE : p->new.mate[to];
			if (mate != RK_NONE &&
			    rk_map_get(&old_edges, rk_pair(p->new.mate[new], mate)) != RK_NONE)
				p->supported[new] = p->supported[to] = true;
		}
	}
}

void rk_pair_blocks(struct rk_pairing *p)
{
	struct matcher m = {.p = p};
	uint32_t num_tokens = p->old.tokens.len + p->new.tokens.len;
	rk_vec_reserve(p->arena, &m.features, num_tokens * FEATURES_PER_TOKEN);
	rk_map_reserve(p->arena, &m.feature_ids, 2 * (size_t)num_tokens);
	rk_map_reserve(p->arena, &m.candidate_ids, 3 * (size_t)p->new.blocks.len);
	list_features(&m, &p->old, false);
	list_features(&m, &p->new, true);
	p->feature_weight = rk_arena_array(p->arena, float, m.features.len);
	for (uint32_t f = 0; f < m.features.len; f++) {
		const struct feature *feature = &m.features.data[f];
		p->feature_weight[f] = feature->weight / sqrtf((float)RK_MAX(feature->holders[0],
									     feature->holders[1]));
	}
	struct rk_groups holders = weigh_blocks(&m, &p->old);
	weigh_blocks(&m, &p->new);
	p->mate_likeness = rk_arena_array(p->arena, float, p->new.blocks.len);
	propose(&m, &holders);
	take_best_first(&m);
	find_support(p);
}
