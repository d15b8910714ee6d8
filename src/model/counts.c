#include "model/counts.h"

struct rk_counts *rk_counts_new(struct rk_arena *arena, const struct rk_body *body)
{
	struct rk_counts *counts = rk_arena_new(arena, struct rk_counts);
	counts->block = rk_arena_array(arena, uint64_t, body->num_blocks);
	counts->edge = rk_arena_array(arena, uint64_t, body->num_edges);
	return counts;
}

static int compare_calls(const void *left, const void *right)
{
	const struct rk_call *a = left, *b = right;
	return RK_COMPARE(rk_pair(a->insn, a->callee), rk_pair(b->insn, b->callee));
}

void rk_calls_normalize(rk_call_list *calls)
{
	rk_vec_sort(calls, compare_calls);
	uint32_t kept = 0;
	rk_each (call, calls) {
		if (kept && compare_calls(&calls->data[kept - 1], call) == 0)
			calls->data[kept - 1].count =
				rk_count_add(calls->data[kept - 1].count, call->count);
		else if (call->count)
			calls->data[kept++] = *call;
	}
	calls->len = kept;
}

rk_call_list rk_calls_at(const rk_call_list *calls, uint32_t insn)
{
	uint32_t first = rk_bisect(call, calls, call->insn < insn);
	uint32_t len = 0;
	while (first + len < calls->len && calls->data[first + len].insn == insn)
		len++;
	return (rk_call_list){len ? calls->data + first : NULL, len, len};
}

uint64_t rk_calls_total(rk_call_list calls)
{
	uint64_t total = 0;
	rk_each (call, &calls)
		total = rk_count_add(total, call->count);
	return total;
}

uint64_t rk_call_skipped(const struct rk_body *body, const struct rk_counts *counts, uint32_t insn)
{
	uint32_t block = body->insns[insn].block;
	if (body->insns[insn].kind != RK_INSN_CALL || !counts->block[block])
		return 0;
	return counts->block[block] -
	       RK_MIN(counts->block[block], rk_calls_total(rk_calls_at(&counts->calls, insn)));
}

uint64_t rk_counts_inflow(const struct rk_body *body, const struct rk_counts *counts,
			  uint32_t block)
{
	uint64_t sum = block ? 0 : counts->entry;
	for (uint32_t k = body->incoming.first[block]; k < body->incoming.first[block + 1]; k++)
		sum = rk_count_add(sum, counts->edge[body->incoming.item[k]]);
	return sum;
}

uint64_t rk_counts_outflow(const struct rk_body *body, const struct rk_counts *counts,
			   uint32_t block)
{
	uint64_t sum = 0;
	if (body->blocks[block].flags & RK_BLOCK_EXITS &&
	    rk_block_last(body, block)->kind > RK_INSN_CALL)
		sum = rk_calls_total(
			rk_calls_at(&counts->calls, body->blocks[block + 1].first_insn - 1));
	rk_each_edge (e, body, block)
		sum = rk_count_add(sum, counts->edge[e]);
	return sum;
}

bool rk_counts_conserved(const struct rk_body *body, const struct rk_counts *counts, uint32_t block)
{
	uint32_t flags = body->blocks[block].flags;
	uint64_t count = counts->block[block];
	return (flags & RK_BLOCK_PAD || rk_counts_inflow(body, counts, block) == count) &&
	       (flags & (RK_BLOCK_EXITS | RK_BLOCK_DEAD_END) ||
		rk_counts_outflow(body, counts, block) == count);
}

double rk_counts_weight(const struct rk_body *body, const struct rk_counts *counts)
{
	double weight = 0;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		weight += rk_block_weight(body, counts, b);
	return weight;
}

struct rk_evidence rk_evidence_new(struct rk_arena *arena, const struct rk_body *body)
{
	struct rk_evidence evidence = {
		.limit = (double)RK_COUNT_MAX,
		.entry_backing.reach = 1,
		.block = rk_arena_array(arena, struct rk_estimate, body->num_blocks),
		.share = rk_arena_array(arena, float, body->num_edges),
		.share_confidence = rk_arena_array(arena, float, body->num_blocks),
		.by_layout = rk_arena_array(arena, bool, body->num_blocks),
		.hint_share = rk_arena_array(arena, float, body->num_edges),
		.hint_weight = rk_arena_array(arena, float, body->num_blocks),
	};
	for (uint32_t e = 0; e < body->num_edges; e++)
		evidence.share[e] = -1;
	return evidence;
}
