// The correspondence between a snapshot and a new build, and the evidence that it gives.
//
// The unit of matching is a *link*: an old scope and a new scope that hold the same source code.
// Most links join two whole functions. Where inlining changed, one joins an inlined call in one
// build to a whole function in the other. A link's *scale* is the share of the old scope's runs
// that the new scope gets.
#pragma once

#include "match/lines.h"
#include "model/snapshot.h"

// How an old function found its place in the new build.
enum rk_method {
	RK_BY_NAME,
	RK_BY_FILE,	 // among namesakes
	RK_BY_CLONE,	 // the same but for a suffix such as .isra.0
	RK_BY_SIGNATURE, // the same but for its parameters
	RK_BY_LINES,	 // declared at the corresponding line
	RK_BY_BASE_NAME, // the same but for its namespace
	RK_BY_CODE,
	RK_BY_SIMILAR_NAME,
	RK_BY_CALLER,	// called from the corresponding place
	RK_BY_INLINING, // inlined into its callers
	// Only a carry by lines has these three.
	RK_BY_DEFINITION, // renamed, and found by where its lines went
	RK_UNCOMPARED,	  // kept, since there are no sources for it, as for a system header's
	RK_UNKNOWN,	  // kept, though the old build does not have it
	RK_UNMATCHED,
	RK_NUM_METHODS
};

// What tied an old block to a new one, weakest first.
enum rk_basis {
	RK_LOST,
	RK_FROM_CODE,
	RK_FROM_DEBUG_INFO,
	RK_FROM_SOURCE,
	RK_NUM_BASES
};

// Why a link was proposed.
enum rk_link_kind {
	RK_LINK_PARTNERS,
	RK_LINK_HEIR,	      // the only place left with a function of that name
	RK_LINK_SAME_CALLEE,  // the same name at corresponding call sites
	RK_LINK_OTHER_CALLEE, // another name there; the code must be alike
	RK_LINK_MOVED_CODE,   // part of one function went into another; only lines count
};

struct rk_link_ends {
	uint32_t old_function, old_scope, new_function, new_scope;
};

// A link's claim that another one exists.
struct rk_lead {
	struct rk_link_ends ends;
	enum rk_link_kind kind;
	double ratio; // of its scale to the claimant's; negative if it only lends its shape
	bool diverts; // those runs no longer go to the old function's partner
	uint32_t link;
};

typedef RK_VEC(struct rk_lead) rk_lead_list;

// The estimate for the part of a new block that lies in one scope. Confidences are raw vote
// weights.
struct rk_block_vote {
	uint32_t block, scope;
	struct rk_estimate estimate;
};

struct rk_edge_vote {
	uint32_t edge;
	float confidence;
	double count;
};

// In the old profile's counts, before scaling.
struct rk_votes {
	RK_VEC(struct rk_block_vote) blocks;
	RK_VEC(struct rk_edge_vote) edges;
	rk_keys calls;	// old and new instruction, of those that a block's count does not settle
	rk_keys voters; // old block and enum rk_basis
};

struct rk_link {
	struct rk_link_ends ends;
	enum rk_link_kind kind;
	bool accepted;
	bool identical; // two whole functions with the same code; it stores no votes
	bool absolute;	// its counts mean something, and not only their proportions
	float quality;	// the share of its instructions that found partners
	double portion; // what it gets of the old function's runs that no lead diverts
	double scale;
	struct rk_votes votes;
	rk_lead_list leads;
	uint32_t next; // of the same new function
};

struct rk_match {
	const struct rk_snapshot *old;
	struct rk_program *new;
	struct rk_match_options options;
	struct rk_line_map lines;
	uint32_t *new_function;	      // [old function] its partner, or RK_NONE
	uint32_t *old_function;	      // [new function]
	uint8_t *method;	      // [old function] enum rk_method
	struct rk_groups successors;  // [old function] the new ones that have one of its names
	struct rk_map piece_of_block; // by old function and block, the function that it became
	RK_VEC(struct rk_link) links;
	uint32_t *first_link; // [new function]
	struct rk_map link_by_ends;
	// The hottest old copy of each source function, by its name and by its base name.
	struct rk_map exemplar_by_name;
	rk_keys exemplars; // function and scope
};

// Returns the link with these ends, which is added if it is new; RK_NONE if it cannot exist.
uint32_t rk_links_propose(struct rk_match *match, const struct rk_link_ends *ends,
			  enum rk_link_kind kind);

static inline const struct rk_old_function *rk_link_old(const struct rk_match *match,
							const struct rk_link *link)
{
	return &match->old->functions[link->ends.old_function];
}

static inline bool rk_match_crosses(const struct rk_match *match)
{
	return match->old->arch && match->new->arch && match->old->arch != match->new->arch;
}

// An instruction's operation, in terms that the other build has too.
static inline uint16_t rk_match_op(const struct rk_match *match, bool is_new,
				   const struct rk_insn *insn)
{
	return rk_match_crosses(match)
		       ? (uint16_t)rk_arch_class(is_new ? match->new->arch : match->old->arch,
						 insn->kind, insn->op)
		       : insn->op;
}

static inline struct rk_arena *rk_match_arena(const struct rk_match *match)
{
	return &rk_pool_caller(match->new->pool)->arena;
}
