// Builds the control-flow graph. Blocks start where BOLT's do, so a call does not end one.
#include "binary/decode.h"
#include "binary/exceptions.h"
#include "binary/returning.h"

enum {
	LEADER = 1 << 16,      // beside the block flags, for each instruction
	MAX_GUESSES = 1 << 16, // unread jumps times blocks that nothing else reaches
};

struct builder {
	const struct rk_draft *draft;
	struct rk_body *body;
	uint32_t *mark;	  // [insn]
	uint32_t *target; // [insn] where a direct jump within the body goes, else RK_NONE
	rk_case_list cases;
	rk_ids orphans;
	RK_VEC(struct rk_edge) edges;
};

static const struct rk_function *part_of(const struct builder *b, uint32_t insn)
{
	return rk_part_at(b->draft->symbols, b->draft->function, b->body->insns[insn].offset);
}

static void mark_target(struct builder *b, uint32_t jump, uint32_t target, bool certain)
{
	b->mark[target] |= certain && part_of(b, jump) == part_of(b, target)
				   ? LEADER | RK_BLOCK_JUMPED_TO
				   : LEADER;
}

static void mark_leaders(struct builder *b)
{
	const struct rk_draft *draft = b->draft;
	const struct rk_function *functions = draft->symbols->functions.data;
	rk_keys pads = {0};
	for (uint32_t f = draft->function; f != RK_NONE; f = functions[f].next_part) {
		b->mark[rk_body_insn_from(b->body, functions[f].base)] |= LEADER;
		rk_exceptions_pads(draft->scratch, draft->elf, &functions[f], &pads);
	}
	rk_each (pad, &pads) {
		uint32_t insn = rk_part_insn_at(draft->symbols, draft->body, *pad);
		if (insn != RK_NONE)
			b->mark[insn] |= LEADER | RK_BLOCK_PAD;
	}
	for (uint32_t i = 0; i < b->body->num_insns; i++) {
		const struct rk_insn *insn = &b->body->insns[i];
		if (insn->kind <= RK_INSN_CALL)
			continue;
		b->mark[i + 1] |= LEADER;
		if (draft->target[i] && insn->callee == RK_NONE)
			b->target[i] =
				rk_part_insn_at(draft->symbols, draft->body, draft->target[i]);
		if (b->target[i] != RK_NONE)
			mark_target(b, i, b->target[i], true);
	}
	rk_each (entry, &b->cases)
		mark_target(b, entry->jump, entry->target, entry->certain);
}

static void cut_blocks(struct rk_arena *arena, struct builder *b)
{
	struct rk_body *body = b->body;
	for (uint32_t i = 0; i < body->num_insns; i++)
		body->num_blocks += (b->mark[i] & LEADER) != 0;
	body->blocks = rk_arena_array(arena, struct rk_block, body->num_blocks + 1);
	for (uint32_t i = 0, block = RK_NONE; i < body->num_insns; i++) {
		struct rk_insn *insn = &body->insns[i];
		if (b->mark[i] & LEADER)
			body->blocks[++block] = (struct rk_block){
				i, 0, (b->mark[i] & ~(uint32_t)LEADER) | RK_BLOCK_EMPTY};
		insn->block = block;
		if (insn->kind != RK_INSN_NOP &&
		    (insn->kind != RK_INSN_JUMP || b->target[i] == RK_NONE))
			body->blocks[block].flags &= ~(uint32_t)RK_BLOCK_EMPTY;
		if (insn->kind == RK_INSN_CALL)
			body->blocks[block].flags |= RK_BLOCK_CALLS;
	}
	body->blocks[body->num_blocks].first_insn = body->num_insns;
}

// Code that follows a jump or return and that nothing is known to reach: a target of a jump whose
// table was not found, if there is one. Padding before it belongs to the same block.
static void find_orphans(struct builder *b)
{
	const struct rk_body *body = b->body;
	bool *reached = rk_arena_array(b->draft->scratch, bool, body->num_blocks);
	uint64_t unread = 0;
	for (uint32_t i = 0; i < body->num_insns; i++) {
		unread += body->insns[i].kind == RK_INSN_INDIRECT_JUMP;
		if (b->target[i] != RK_NONE)
			reached[body->insns[b->target[i]].block] = true;
	}
	rk_each (entry, &b->cases) {
		reached[body->insns[entry->target].block] = true;
		unread -= entry == b->cases.data || entry[-1].jump != entry->jump;
	}
	for (uint32_t block = 1; unread && block < body->num_blocks; block++)
		if (!reached[block] && rk_block_last(body, block - 1)->kind > RK_INSN_BRANCH &&
		    !(body->blocks[block].flags & RK_BLOCK_PAD) &&
		    rk_body_last_real_insn(body, block)->kind != RK_INSN_NOP)
			rk_push(b->draft->scratch, &b->orphans, block);
	if (unread * b->orphans.len > MAX_GUESSES)
		b->orphans.len = 0;
}

static void add_edge(struct builder *b, uint32_t from, uint32_t to, enum rk_edge_kind kind)
{
	rk_push(b->draft->scratch, &b->edges, (struct rk_edge){from, to, kind});
}

static bool has_next(const struct builder *b, uint32_t block)
{
	uint32_t next = b->body->blocks[block + 1].first_insn;
	return next < b->body->num_insns && part_of(b, next) == part_of(b, next - 1);
}

// A retpoline calls a place in its own function, which replaces the return address and so leaves.
// Behind the call is an endless loop that only speculation enters.
static bool is_retpoline(const struct builder *b, const struct rk_insn *call)
{
	const struct rk_body *body = b->body;
	uint32_t trap = call->block + 1;
	return call->kind == RK_INSN_CALL && call->skips_entry && has_next(b, call->block) &&
	       rk_block_last(body, trap)->kind == RK_INSN_JUMP &&
	       b->target[body->blocks[trap + 1].first_insn - 1] == body->blocks[trap].first_insn &&
	       rk_part_insn_at(b->draft->symbols, b->draft->body,
			       b->draft->target[call - body->insns]) != RK_NONE;
}

static void join_by_falling(struct builder *b, uint32_t block)
{
	const struct rk_insn *last = rk_body_last_real_insn(b->body, block);
	if (is_retpoline(b, last)) {
		b->body->blocks[block].flags |= RK_BLOCK_EXITS;
		add_edge(b, block, block + 1, RK_EDGE_PHANTOM);
		return;
	}
	bool stops = last->kind == RK_INSN_CALL && last->callee != RK_NONE &&
		     !rk_function_returns(b->draft->elf, b->draft->symbols, last->callee);
	if (!has_next(b, block)) {
		b->body->blocks[block].flags |=
			last->kind == RK_INSN_CALL ? RK_BLOCK_DEAD_END : RK_BLOCK_EXITS;
		return;
	}
	stops |= last->kind == RK_INSN_CALL && b->body->blocks[block + 1].flags & RK_BLOCK_PAD;
	if (stops)
		b->body->blocks[block].flags |= RK_BLOCK_DEAD_END;
	add_edge(b, block, block + 1, stops ? RK_EDGE_PHANTOM : RK_EDGE_FALL);
}

static void join_by_table(struct builder *b, uint32_t block, uint32_t *next_case)
{
	uint32_t jump = b->body->blocks[block + 1].first_insn - 1, first = *next_case;
	for (; *next_case < b->cases.len && b->cases.data[*next_case].jump == jump; ++*next_case) {
		const struct rk_case *entry = &b->cases.data[*next_case];
		add_edge(b, block, b->body->insns[entry->target].block,
			 entry->certain ? RK_EDGE_TABLE : RK_EDGE_GUESS);
	}
	if (*next_case != first)
		return;
	b->body->blocks[block].flags |= RK_BLOCK_EXITS;
	rk_each (orphan, &b->orphans)
		add_edge(b, block, *orphan, RK_EDGE_GUESS);
}

static void join_by_jump(struct builder *b, uint32_t block)
{
	uint32_t jump = b->body->blocks[block + 1].first_insn - 1;
	const struct rk_insn *insn = &b->body->insns[jump];
	bool conditional = insn->kind == RK_INSN_BRANCH,
	     goes_on = conditional && has_next(b, block);
	uint32_t to = b->target[jump] == RK_NONE ? RK_NONE : b->body->insns[b->target[jump]].block;
	if (to != RK_NONE && !(goes_on && to == block + 1))
		add_edge(b, block, to, conditional ? RK_EDGE_TAKEN : RK_EDGE_JUMP);
	if (insn->callee != RK_NONE || (to == RK_NONE && !goes_on))
		b->body->blocks[block].flags |= RK_BLOCK_EXITS;
	if (goes_on)
		add_edge(b, block, block + 1, RK_EDGE_NOT_TAKEN);
}

static void join_blocks(struct builder *b)
{
	struct rk_body *body = b->body;
	for (uint32_t block = 0, next_case = 0; block < body->num_blocks; block++) {
		body->blocks[block].first_edge = b->edges.len;
		switch (rk_block_last(body, block)->kind) {
		case RK_INSN_BRANCH:
		case RK_INSN_JUMP:
			join_by_jump(b, block);
			break;
		case RK_INSN_INDIRECT_JUMP:
			join_by_table(b, block, &next_case);
			break;
		case RK_INSN_RETURN:
			body->blocks[block].flags |= RK_BLOCK_EXITS;
			break;
		case RK_INSN_TRAP:
			body->blocks[block].flags |= RK_BLOCK_DEAD_END;
			break;
		default:
			join_by_falling(b, block);
		}
	}
	body->blocks[body->num_blocks].first_edge = body->num_edges = b->edges.len;
}

void rk_build_graph(struct rk_arena *arena, const struct rk_draft *draft)
{
	struct rk_body *body = draft->body;
	struct builder b = {
		.draft = draft,
		.body = body,
		.mark = rk_arena_array(draft->scratch, uint32_t, body->num_insns + 1),
		.target = rk_arena_ids(draft->scratch, body->num_insns),
		.cases = rk_find_cases(draft),
	};
	mark_leaders(&b);
	cut_blocks(arena, &b);
	find_orphans(&b);
	join_blocks(&b);
	body->edges = rk_arena_clone(arena, b.edges.data, b.edges.len);
}
