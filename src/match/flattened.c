#include "match/flattened.h"

static bool holds_choice(const struct rk_half *side, uint32_t block)
{
	uint32_t end = side->first_token[block + 1];
	for (uint32_t t = end; t > side->first_token[block] && t + FLAT_LOOKBACK > end;) {
		uint16_t class = side->tokens.data[--t].op;
		if (class == RK_CLASS_SELECT || class == RK_CLASS_CHAINED_COMPARE)
			return true;
	}
	return false;
}

uint32_t rk_fork_above(const struct rk_half *side, uint32_t block)
{
	const struct rk_body *body = side->body;
	const struct rk_groups *incoming = &body->incoming;
	block = side->blocks.data[block];
	if (rk_group_size(incoming, block) != 1)
		return RK_NONE;
	uint32_t from = body->edges[incoming->item[incoming->first[block]]].from;
	return rk_block_forks(body, from) ? rk_side_block(side, from) : RK_NONE;
}

// Whether the branch that ends a block went into `flat`: as its branch, or as a test on its line.
static bool test_went_into(const struct rk_half *side, const struct rk_half *other,
			   const uint32_t *partner, uint32_t block, uint32_t flat)
{
	uint32_t branch = side->first_token[block + 1] - 1, end = other->first_token[flat + 1];
	if (partner[branch] != RK_NONE)
		return other->tokens.data[partner[branch]].block == flat;
	for (uint32_t t = end; t > other->first_token[flat] && t + FLAT_LOOKBACK > end;) {
		const struct rk_token *token = &other->tokens.data[--t];
		if (token->place && token->place == side->tokens.data[branch].place &&
		    token->op >= RK_CLASS_COMPARE && token->op <= RK_CLASS_SELECT)
			return true;
	}
	return false;
}

uint32_t rk_flattened_head(const struct rk_pairing *p, bool is_new, const uint32_t *partner,
			   uint32_t block, uint32_t flat)
{
	const struct rk_half *side = is_new ? &p->new : &p->old,
			     *other = is_new ? &p->old : &p->new;
	if (!rk_match_crosses(p->match) || !holds_choice(other, flat))
		return block;
	for (unsigned step = 0; step < MAX_FLATTENED; step++) {
		uint32_t above = rk_fork_above(side, block);
		if (above == RK_NONE || !test_went_into(side, other, partner, above, flat))
			break;
		block = above;
	}
	return block;
}

static uint32_t chain_length(const struct rk_half *side, uint32_t block)
{
	uint32_t length = 0;
	for (uint32_t t = side->first_token[block + 1];
	     t > side->first_token[block] && side->tokens.data[t - 1].op != RK_CLASS_COMPARE; t--)
		length += side->tokens.data[t - 1].op == RK_CLASS_CHAINED_COMPARE;
	return length;
}

bool rk_chains_differ(const struct rk_pairing *p, uint32_t old, uint32_t new)
{
	return rk_match_crosses(p->match) &&
	       chain_length(&p->old, old) != chain_length(&p->new, new);
}
