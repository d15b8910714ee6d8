// A function's code as matching sees it: instructions, blocks, edges and inlined calls. Nothing in
// it depends on the architecture or points into the binary, so a snapshot can store it.
#pragma once

#include "arch/arch.h"
#include "base/vec.h"

struct rk_position {
	uint32_t file; // an index into the binary's files, or RK_NONE
	uint32_t line; // 0: unknown
	uint32_t column, discriminator;
};

struct rk_insn {
	uint32_t offset; // in the body, where split-off parts follow the main one
	uint32_t detail; // a hash of constants, fields, data and callee; a branch has its test's
	uint32_t callee; // of a direct call or of a jump that leaves the body, else RK_NONE
	uint32_t block, scope;
	struct rk_position position;
	uint16_t op;
	uint8_t kind;	       // enum rk_insn_kind
	uint8_t condition : 7; // enum rk_condition
	bool skips_entry : 1;  // it goes into the middle of its callee
};

// Stored snapshots hold these values, and those of the edge kinds.
enum rk_block_flag {
	RK_BLOCK_JUMPED_TO = 1, // from the same part, for certain: BOLT starts a block here too
	RK_BLOCK_PAD = 2,	// exceptions land here
	RK_BLOCK_EXITS = 4,	// it can return, or leave by a tail call
	RK_BLOCK_DEAD_END = 8,	// it traps, or calls a function that never returns
	RK_BLOCK_CALLS = 16,
	RK_BLOCK_EMPTY = 32, // only padding, or a jump
};

struct rk_block {
	uint32_t first_insn, first_edge; // both end where the next block's begin
	uint32_t flags;
};

enum rk_edge_kind {
	RK_EDGE_FALL, // runs into the next block
	RK_EDGE_TAKEN,
	RK_EDGE_NOT_TAKEN,
	RK_EDGE_JUMP,
	RK_EDGE_TABLE,
	RK_EDGE_GUESS,	 // a possible target of an indirect jump; never written to a profile
	RK_EDGE_PHANTOM, // falls out of a dead end: BOLT has this edge, but it never runs
};

struct rk_edge {
	uint32_t from, to;
	uint32_t kind;
};

// The function itself (scope 0) or a call that was inlined into it. Scopes are in preorder.
struct rk_scope {
	const char *name;
	uint32_t key;	 // of the base name; see name.h
	uint32_t parent; // RK_NONE for scope 0
	uint32_t end;	 // one past the last scope inside this one
	struct rk_position declared, call;
};

struct rk_body {
	uint32_t num_insns, num_blocks, num_edges, num_scopes;
	struct rk_insn *insns;
	struct rk_block *blocks; // by offset, and one more that marks the end
	struct rk_edge *edges;	 // by source; a branch's taken edge comes first
	struct rk_scope *scopes;
	// Derived by rk_body_index.
	struct rk_groups incoming; // edges by target
	struct rk_groups in_scope; // instructions by scope
	// Set by rk_binary_load; a snapshot does not keep it.
	uint32_t function;
};

#define rk_each_edge(e, body, b) \
	for (uint32_t e = (body)->blocks[b].first_edge; e < (body)->blocks[(b) + 1].first_edge; e++)

#define rk_each_insn(i, body, b) \
	for (uint32_t i = (body)->blocks[b].first_insn; i < (body)->blocks[(b) + 1].first_insn; i++)

// Sorts scopes, each of which comes after its parent, into preorder and sets their ends. Returns
// the new number of each.
uint32_t *rk_scopes_order(struct rk_arena *arena, struct rk_scope *scopes, uint32_t count);
void rk_body_index(struct rk_arena *arena, struct rk_body *body);
// The instruction that starts at `offset`, or RK_NONE.
uint32_t rk_body_insn_at(const struct rk_body *body, uint64_t offset);
// The first instruction at or after `offset`.
uint32_t rk_body_insn_from(const struct rk_body *body, uint64_t offset);
// The edge between two blocks, or RK_NONE.
uint32_t rk_body_edge(const struct rk_body *body, uint32_t from, uint32_t to);
// The block where control does something next, once past padding and jumps.
uint32_t rk_body_skip_empty(const struct rk_body *body, uint32_t block);
// Whether only padding comes before the instruction in its block.
bool rk_body_is_leader(const struct rk_body *body, uint32_t insn);
// The last instruction before any padding at the block's end.
const struct rk_insn *rk_body_last_real_insn(const struct rk_body *body, uint32_t block);

// File and line as one key; 0 if there is no line.
static inline uint64_t rk_position_line(const struct rk_position *position)
{
	return position->line && position->file != RK_NONE ? rk_pair(position->file, position->line)
							   : 0;
}

// Appends the position's line, if it has one and the list does not end in it.
void rk_lines_add(struct rk_arena *arena, rk_keys *lines, const struct rk_position *position);
// The lines of the body's instructions, inlined calls and declarations, sorted.
rk_keys rk_body_lines(struct rk_arena *arena, const struct rk_body *body);

static inline uint32_t rk_block_length(const struct rk_body *body, uint32_t b)
{
	return body->blocks[b + 1].first_insn - body->blocks[b].first_insn;
}

// The instructions in a scope and in those inside it.
static inline uint32_t rk_scope_size(const struct rk_body *body, uint32_t scope)
{
	return body->in_scope.first[body->scopes[scope].end] - body->in_scope.first[scope];
}

static inline uint32_t rk_block_degree(const struct rk_body *body, uint32_t b)
{
	return body->blocks[b + 1].first_edge - body->blocks[b].first_edge;
}

static inline const struct rk_insn *rk_block_last(const struct rk_body *body, uint32_t b)
{
	return &body->insns[body->blocks[b + 1].first_insn - 1];
}

// Whether the block ends in a conditional branch with both its edges inside the body.
static inline bool rk_block_forks(const struct rk_body *body, uint32_t b)
{
	return rk_block_degree(body, b) == 2 &&
	       body->edges[body->blocks[b].first_edge].kind == RK_EDGE_TAKEN;
}

static inline bool rk_block_jumps_forwards(const struct rk_body *body, uint32_t b)
{
	return rk_block_forks(body, b) && body->edges[body->blocks[b].first_edge].to > b;
}

// Whether the instruction hands control to another function: a call or a tail call.
static inline bool rk_insn_calls(const struct rk_body *body, const struct rk_insn *insn)
{
	return insn->kind == RK_INSN_CALL || insn->callee != RK_NONE ||
	       (insn->kind == RK_INSN_INDIRECT_JUMP &&
		body->blocks[insn->block].flags & RK_BLOCK_EXITS);
}

// Whether it calls, or jumps to, a known function each time that it runs.
static inline bool rk_insn_calls_directly(const struct rk_insn *insn)
{
	return insn->callee != RK_NONE && insn->kind != RK_INSN_BRANCH;
}
