// Backward data flow over a body's blocks.
//
// The calling convention alone does not say what is live. gcc's -fipa-ra lets a caller keep a value
// in a scratch register if the callee is known to leave it alone. So a call ends no register's
// life, and at a return everything is live that the function does not itself clobber. That costs
// little: compiled code never reads a register that a call did destroy.
#include "rewrite/liveness.h"

struct analysis {
	const struct rk_binary *binary;
	const struct rk_body *body;
	struct rk_liveness_facts facts;
	struct rk_effects *effects; // [insn]
	rk_regs at_return, always;
	rk_regs *before;
};

static bool calls_out_of_sight(const struct analysis *a, const struct rk_insn *insn)
{
	return insn->callee == RK_NONE ? insn->kind == RK_INSN_CALL
				       : rk_binary_function(a->binary, insn->callee)->is_stub;
}

// What the function changes for certain in its compiler's eyes, so that no caller keeps a value
// there.
static rk_regs find_clobbered(const struct analysis *a)
{
	rk_regs written = 0, restored = 0;
	for (uint32_t i = 0; i < a->body->num_insns; i++) {
		const struct rk_effects *effects = &a->effects[i];
		uint32_t flags = a->body->blocks[a->body->insns[i].block].flags;
		if (flags & RK_BLOCK_DEAD_END)
			continue;
		written |= effects->writes;
		if (calls_out_of_sight(a, &a->body->insns[i]) && !effects->keeps_all)
			written = RK_REGS_ALL;
		// Other conventions preserve more, which shows in the epilogue.
		if (effects->pops || (effects->reloads && flags & RK_BLOCK_EXITS))
			restored |= effects->writes;
	}
	return (rk_regs_widen(written) & ~restored & ~RK_REGS_PRESERVED) | RK_REGS_LOST_IN_CALLS;
}

// The preserved registers count as read, because setjmp and the unwinder do read them.
static rk_regs read_by_callee(const struct analysis *a, const struct rk_insn *insn)
{
	if (insn->skips_entry)
		return RK_REGS_ALL;
	rk_regs reads = RK_REGS_ARGUMENTS;
	if (!calls_out_of_sight(a, insn))
		reads |= RK_REGS_GENERAL; // thunks and assembly have conventions of their own
	return reads | RK_REGS_PRESERVED;
}

// What is live on the ways out of the block that are no edges.
static rk_regs live_on_leaving(const struct analysis *a, uint32_t block)
{
	const struct rk_body *body = a->body;
	const struct rk_insn *last = rk_block_last(body, block);
	bool exits = body->blocks[block].flags & RK_BLOCK_EXITS;
	switch (last->kind) {
	case RK_INSN_RETURN:
		return a->at_return;
	case RK_INSN_BRANCH:
	case RK_INSN_JUMP:
		if (last->callee != RK_NONE)
			return a->at_return | read_by_callee(a, last);
		rk_each_edge (e, body, block)
			if (body->edges[e].kind != RK_EDGE_NOT_TAKEN)
				return 0;
		return RK_REGS_ALL;
	case RK_INSN_INDIRECT_JUMP:
		rk_each_edge (e, body, block)
			exits |= body->edges[e].kind == RK_EDGE_GUESS;
		return exits ? RK_REGS_ALL : 0;
	case RK_INSN_TRAP:
		return RK_REGS_PRESERVED;
	default:
		return exits ? RK_REGS_ALL : 0;
	}
}

// Returns whether what is live into the block has changed.
static bool update_block(const struct analysis *a, uint32_t block)
{
	const struct rk_body *body = a->body;
	uint32_t first = body->blocks[block].first_insn;
	rk_regs old = a->before[first], live = live_on_leaving(a, block);
	rk_each_edge (e, body, block)
		live |= a->before[body->blocks[body->edges[e].to].first_insn];
	for (uint32_t i = body->blocks[block + 1].first_insn; i-- > first;) {
		if (body->insns[i].kind == RK_INSN_CALL)
			live = (live & ~RK_REGS_LOST_IN_CALLS) | read_by_callee(a, &body->insns[i]);
		live = (live & ~a->effects[i].kills & ~a->facts.unused) | a->effects[i].reads;
		a->before[i] = live |= a->always;
	}
	return live != old;
}

static void solve(struct rk_arena *scratch, const struct analysis *a)
{
	const struct rk_body *body = a->body;
	bool *settled = rk_arena_array(scratch, bool, body->num_blocks);
	for (bool again = true; again;) {
		again = false;
		for (uint32_t block = body->num_blocks; block--;) {
			if (settled[block])
				continue;
			settled[block] = true;
			if (!update_block(a, block))
				continue;
			rk_each_member (e, &body->incoming, block) {
				settled[body->edges[*e].from] = false;
				again |= body->edges[*e].from >= block;
			}
		}
	}
}

struct rk_liveness rk_liveness_compute(struct rk_arena *arena, const struct rk_binary *binary,
				       uint32_t function, struct rk_liveness_facts facts)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = binary->bodies[function];
	struct analysis a = {
		.binary = binary,
		.body = body,
		.facts = facts,
		.effects = rk_arena_array(&scratch, struct rk_effects, body->num_insns),
		.always = RK_REG(RK_RSP),
		.before = rk_arena_array(arena, rk_regs, body->num_insns),
	};
	rk_regs results = RK_REGS_RESULTS & ~RK_REG_X87;
	for (uint32_t i = 0; i < body->num_insns; i++) {
		a.effects[i] = rk_effects_of(
			rk_elf_bytes_at(&binary->elf, rk_insn_address(binary, function, i)));
		// The x87 stack is empty on entry, so a result there needs a source.
		if (a.effects[i].writes & RK_REG_X87 || body->insns[i].kind == RK_INSN_CALL)
			results = RK_REGS_RESULTS;
		// An exception can reach a landing pad from anywhere, with these registers intact.
		if (body->blocks[body->insns[i].block].flags & RK_BLOCK_PAD)
			a.always = RK_REGS_PRESERVED;
	}
	rk_regs clobbered = find_clobbered(&a);
	a.at_return = ((RK_REGS_ALL & ~clobbered) | results) & ~facts.dead_after_return;
	solve(&scratch, &a);
	return (struct rk_liveness){body, a.before};
}
