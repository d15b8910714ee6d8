#include "carry/traffic.h"

struct rk_backing rk_carry_backing(const struct rk_carry *carry, uint32_t function, uint32_t block)
{
	if (carry->demand[function].backing)
		return carry->demand[function].backing[block];
	float count = (float)carry->flow.counts[function]->block[block];
	return (struct rk_backing){.reach = 1, .root = count, .expected = count};
}

static void add_calls(const struct rk_carry *carry, uint32_t f, struct rk_traffic *traffic)
{
	rk_each (call, &carry->flow.counts[f]->calls) {
		const struct rk_insn *insn = &carry->new->bodies[f]->insns[call->insn];
		if (!rk_call_enters(carry->new->bodies[f], call))
			continue;
		struct rk_backing backing = rk_carry_backing(carry, f, insn->block);
		struct rk_traffic *t = &traffic[call->callee];
		// Only a hint can have sent an indirect call to a function that is new.
		if (insn->callee == RK_NONE && rk_hints_trust(&carry->hints, call->callee) > 0 &&
		    !rk_match_has_counts(&carry->match, call->callee))
			backing.hinted = 1 - backing.guessed;
		t->calls += (double)call->count;
		t->hinted += (double)call->count * backing.hinted;
		t->guessed += (double)call->count * backing.guessed;
		t->reach = RK_MAX(t->reach, backing.reach);
		t->root = RK_MAX(t->root, backing.root);
	}
}

struct rk_traffic *rk_traffic_of(struct rk_arena *arena, const struct rk_carry *carry)
{
	uint32_t num_functions = rk_num_functions(carry->new);
	struct rk_traffic *traffic = rk_arena_array(arena, struct rk_traffic, num_functions);
	for (uint32_t f = 0; f < num_functions; f++)
		if (carry->flow.counts[f])
			add_calls(carry, f, traffic);
	return traffic;
}
