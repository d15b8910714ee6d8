// How often each part of one body ran, and estimates of that.
#pragma once

#include "binary/body.h"

struct rk_call {
	uint32_t insn;
	uint32_t callee; // RK_NONE: outside the binary, or not known
	uint64_t count;
};

typedef RK_VEC(struct rk_call) rk_call_list;

struct rk_counts {
	uint64_t entry; // calls of the function; a loop back to its start is an edge
	uint64_t *block, *edge;
	rk_call_list calls; // by instruction, then callee
	bool opaque;	    // it was called, but the profiler could not see inside
};

struct rk_counts *rk_counts_new(struct rk_arena *arena, const struct rk_body *body);
// Sorts calls and adds up the repeated ones.
void rk_calls_normalize(rk_call_list *calls);
// The part of the list that belongs to one instruction.
rk_call_list rk_calls_at(const rk_call_list *calls, uint32_t insn);
uint64_t rk_calls_total(rk_call_list calls);

// Whether the call counts among the entries of a known function.
static inline bool rk_call_enters(const struct rk_body *body, const struct rk_call *call)
{
	return call->callee != RK_NONE && !body->insns[call->insn].skips_entry;
}

// The runs of its block that did not reach a call, because an earlier call in it threw.
uint64_t rk_call_skipped(const struct rk_body *body, const struct rk_counts *counts, uint32_t insn);

// What comes by edges and from callers, and what goes by edges and tail calls.
uint64_t rk_counts_inflow(const struct rk_body *body, const struct rk_counts *counts,
			  uint32_t block);
uint64_t rk_counts_outflow(const struct rk_body *body, const struct rk_counts *counts,
			   uint32_t block);
// Whether as much leaves the block as enters it, allowing for exits and landing pads.
bool rk_counts_conserved(const struct rk_body *body, const struct rk_counts *counts,
			 uint32_t block);

// Weight is the number of instructions that ran.
static inline double rk_block_weight(const struct rk_body *body, const struct rk_counts *counts,
				     uint32_t block)
{
	return (double)counts->block[block] * rk_block_length(body, block);
}

double rk_counts_weight(const struct rk_body *body, const struct rk_counts *counts);

// A guess at a count, and how sure we are, from 0 to 1, that the truth is no lower and no higher.
// All zeros is "unknown", which is not "cold".
struct rk_estimate {
	double count;
	float floor, ceiling;
};

static inline bool rk_estimate_known(const struct rk_estimate *estimate)
{
	return estimate->floor > 0 || estimate->ceiling > 0;
}

// What an inferred count rests on. The part that is neither hinted nor guessed was carried.
struct rk_backing {
	float hinted, guessed; // shares of the count
	float reach;	       // how likely the code is to run at all
	float root;	       // the nearest count on the way here that was no guess
	float expected;	       // the count if unlikely ways were left open
	bool looped;	       // the block lies in a loop
	bool settled;	       // the block has an estimate of its own
};

// What is known of a body before inference.
struct rk_evidence {
	struct rk_estimate entry;
	struct rk_backing entry_backing;
	bool rescaled; // the estimates were scaled to the entry count, and rest on it
	float blended; // the share of the estimates and shares that is a hint's
	double limit;  // no guess goes above this, however deep its loops
	struct rk_estimate *block;
	float *share;		 // [edge] of its block's count; negative if unknown
	float *share_confidence; // [block]
	bool *by_layout;	 // [block] its shares were not carried, but read from the layout
	float *hint_share;	 // [edge] of its block's count in the hints
	float *hint_weight;	 // [block] how far that replaces a prediction, from 0 to 1
	rk_call_list targets; // only the proportions at a call matter; at a direct one, RK_NONE is
			      // "skipped"
};

struct rk_evidence rk_evidence_new(struct rk_arena *arena, const struct rk_body *body);
