// The work of aligning one link, in three steps: scopes, blocks, instructions.
#pragma once

#include "base/tuned.h"
#include "match/match.h"

// An instruction that takes part. Padding and plain jumps belong to a layout, and do not.
struct rk_token {
	const struct rk_insn *insn;
	// Both are in new terms, and 0 if the other side has no such thing.
	uint64_t place; // its line within its scope, which stands for its whole inline stack
	uint64_t line;	// its line alone
	uint32_t block; // among the side's
	// Both are 0 if operands are not compared.
	uint32_t column; // where it stands now, if a formatter moved it to another line
	uint32_t detail;
	uint16_t op;
	// Its scope was inlined in this build only, and has a link of its own. It merely marks its
	// block with the place of the call.
	bool absent;
};

// One side of a link: the old scope or the new one.
struct rk_half {
	const struct rk_body *body;
	RK_VEC(struct rk_token) tokens; // by address
	rk_ids blocks;			// those with tokens
	uint32_t *first_token;		// [the side's block], and one more
	uint32_t *number;		// [body's block - the first of `blocks`] among the side's
	uint32_t *mate;			// [the side's block] one of the other side's, or RK_NONE
	// Each block's features, sorted; see blocks.c.
	uint32_t *first_feature, *features;
	float *mass;
};

struct rk_pairing {
	struct rk_arena *arena; // for everything here, and for what is added to the link
	const struct rk_match *match;
	struct rk_link *link;
	const struct rk_counts *counts; // of the old function
	struct rk_half old, new;
	bool has_strays; // some scope has no partner, so lines alone are worth comparing
	float *feature_weight;
	float *mate_likeness; // [new side's block]
	bool *supported;      // [new side's block] one of its edges joins two mates in both builds
};

// Pairs the inlined calls of both sides, lists the tokens, and leads to further links where the
// inlining differs.
void rk_pair_scopes(struct rk_pairing *pairing);
// Gives blocks their mates, one to one.
void rk_pair_blocks(struct rk_pairing *pairing);
// Aligns the tokens, and sets the link's votes and quality.
void rk_cast_votes(struct rk_pairing *pairing);

// How alike a block of each side is, from 0 to 1. Either may be RK_NONE.
float rk_block_likeness(const struct rk_pairing *pairing, uint32_t old, uint32_t new);
// Adds the votes for the edges that leave two blocks which end in corresponding branches.
void rk_vote_on_edges(struct rk_pairing *pairing, uint32_t old, uint32_t new, float confidence);
// The hottest old copy of the source function of a new scope. False if there is none, or if
// the scope neither branches nor calls.
bool rk_find_exemplar(const struct rk_match *match, uint32_t new_function, uint32_t new_scope,
		      struct rk_lead *out);

// The side's number for one of the body's blocks, or RK_NONE.
static inline uint32_t rk_side_block(const struct rk_half *side, uint32_t block)
{
	if (!side->blocks.len || block < side->blocks.data[0] || block > *rk_last(&side->blocks))
		return RK_NONE;
	return side->number[block - side->blocks.data[0]];
}

// The side's block where an edge of the body ends up, past padding and jumps.
static inline uint32_t rk_side_target(const struct rk_half *side, uint32_t edge)
{
	return rk_side_block(side, rk_body_skip_empty(side->body, side->body->edges[edge].to));
}

// How much an instruction says about where it is. Compilers move and copy most of them freely.
static inline float rk_token_weight(const struct rk_token *token)
{
	switch (token->insn->kind) {
	case RK_INSN_SHUFFLE:
		return (float)SHUFFLE_WEIGHT;
	case RK_INSN_PLAIN:
	case RK_INSN_RETURN:
		return 1;
	case RK_INSN_STORE:
		return (float)STORE_WEIGHT;
	default:
		return (float)TRANSFER_WEIGHT;
	}
}
