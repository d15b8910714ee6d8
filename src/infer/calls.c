#include "infer/infer.h"

static void divide_call(struct rk_arena *arena, uint32_t insn, uint64_t count, rk_call_list targets,
			rk_call_list *calls)
{
	double left = (double)rk_calls_total(targets);
	rk_each (target, &targets) {
		uint64_t part =
			target == rk_last(&targets)
				? count
				: rk_count_round((double)count * (double)target->count / left);
		part = RK_MIN(part, count);
		if (part)
			rk_push(arena, calls, (struct rk_call){insn, target->callee, part});
		count -= part;
		left -= (double)target->count;
	}
	if (count)
		rk_push(arena, calls, (struct rk_call){insn, RK_NONE, count});
}

void rk_infer_calls(struct rk_arena *arena, const struct rk_body *body, const rk_call_list *targets,
		    struct rk_counts *counts)
{
	RK_SCRATCH scratch = {0};
	rk_call_list calls = {0};
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		uint64_t count = counts->block[insn->block];
		if (!count || !rk_insn_calls(body, insn))
			continue;
		if (insn->kind != RK_INSN_CALL)
			rk_each_edge (e, body, insn->block)
				count -= RK_MIN(count, counts->edge[e]);
		rk_call_list shares = rk_calls_at(targets, i);
		if (insn->callee == RK_NONE || shares.len) {
			divide_call(&scratch, i, count, shares, &calls);
			calls.len -= count && insn->callee != RK_NONE &&
				     rk_last(&calls)->callee == RK_NONE;
		} else if (count) {
			rk_push(&scratch, &calls, (struct rk_call){i, insn->callee, count});
		}
	}
	rk_vec_keep(arena, &calls);
	counts->calls = calls;
}
