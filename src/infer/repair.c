#include "infer/repair.h"

#include "base/tuned.h"
#include "infer/balance.h"
#include "infer/infer.h"

// Of the blocks that ran.
struct tally {
	uint64_t ran, unbalanced;
};

// `counts` may be NULL.
static void tally_balance(const struct rk_body *body, const struct rk_counts *counts,
			  struct tally *tally)
{
	for (uint32_t b = 0; counts && !counts->opaque && b < body->num_blocks; b++) {
		tally->ran += counts->block[b] > 0;
		tally->unbalanced += counts->block[b] && !rk_counts_conserved(body, counts, b);
	}
}

static struct rk_estimate recorded(uint64_t count, bool sparse)
{
	double ceiling = count ? RECORDED_CEILING : MISSING_CEILING;
	if (sparse)
		ceiling +=
			(RECORDED_FLOOR - ceiling) * (double)count / ((double)count + MANY_SAMPLES);
	return (struct rk_estimate){(double)count, (float)RECORDED_FLOOR, (float)ceiling};
}

// The block's first call, or RK_NONE. Later ones do not run if it throws.
static uint32_t first_call(const struct rk_body *body, uint32_t b)
{
	rk_each_insn (i, body, b)
		if (body->insns[i].kind == RK_INSN_CALL)
			return i;
	return RK_NONE;
}

static struct rk_estimate block_estimate(const struct rk_body *body, const struct rk_counts *counts,
					 uint32_t b, bool sparse)
{
	uint32_t call = first_call(body, b);
	if (call == RK_NONE || (!sparse && !counts->calls.len))
		return (struct rk_estimate){(double)counts->block[b],
					    sparse && !(body->blocks[b].flags & RK_BLOCK_PAD)
						    ? 0
						    : (float)RECORDED_FLOOR,
					    0};
	uint64_t count = rk_calls_total(rk_calls_at(&counts->calls, call));
	if (sparse)
		return recorded(count ? count : counts->block[b], true);
	return (struct rk_estimate){(double)count, (float)CALL_CONFIDENCE, (float)CALL_CONFIDENCE};
}

static void fill_gaps(const struct rk_body *body, struct rk_counts *counts, bool sparse)
{
	RK_SCRATCH scratch = {0};
	struct rk_estimate *blocks = rk_arena_array(&scratch, struct rk_estimate, body->num_blocks);
	struct rk_estimate *edges = rk_arena_array(&scratch, struct rk_estimate, body->num_edges);
	float *even = rk_arena_array(&scratch, float, body->num_edges);
	bool *seen = rk_arena_array(&scratch, bool, body->num_blocks);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		blocks[b] = block_estimate(body, counts, b, sparse);
		seen[b] = sparse && counts->block[b];
	}
	for (uint32_t e = 0; e < body->num_edges; e++) {
		edges[e] = recorded(counts->edge[e], sparse);
		even[e] = 1.0F / (float)rk_block_degree(body, body->edges[e].from);
	}
	rk_balance(body, &(struct rk_targets){recorded(counts->entry, sparse), blocks, edges},
		   counts);
	rk_connect(body, even, seen, counts);
}

// Where a block's first call was recorded in full, a later one that ran less often was cut short.
static void keep_unwound_calls(const struct rk_body *body, const rk_call_list *recorded_calls,
			       struct rk_counts *counts)
{
	rk_each (call, &counts->calls) {
		const struct rk_insn *insn = &body->insns[call->insn];
		uint64_t first =
			rk_calls_total(rk_calls_at(recorded_calls, first_call(body, insn->block)));
		if (insn->callee != RK_NONE && first == counts->block[insn->block])
			call->count =
				RK_MIN(call->count,
				       rk_calls_total(rk_calls_at(recorded_calls, call->insn)));
	}
	rk_calls_normalize(&counts->calls);
}

static void repair_function(void *context, struct rk_worker *worker, uint32_t f)
{
	struct rk_flow *flow = context;
	const struct rk_body *body = flow->program->bodies[f];
	struct rk_counts *counts = flow->counts[f];
	struct tally tally = {0};
	tally_balance(body, counts, &tally);
	if (!tally.unbalanced)
		return;
	fill_gaps(body, counts, flow->sparse);
	rk_call_list recorded_calls = counts->calls;
	rk_infer_calls(&worker->arena, body, &recorded_calls, counts);
	if (!flow->sparse)
		keep_unwound_calls(body, &recorded_calls, counts);
}

static bool is_sparse(const struct tally *tally)
{
	return (double)tally->unbalanced > SPARSE_SHARE * (double)tally->ran;
}

static bool is_thin(const struct tally *tally)
{
	return is_sparse(tally) && tally->unbalanced >= LEAST_SMOOTHED;
}

static void repair(struct rk_flow *flow, bool unless_thin)
{
	uint32_t num_functions = rk_num_functions(flow->program);
	struct tally tally = {0};
	for (uint32_t f = 0; f < num_functions; f++)
		tally_balance(flow->program->bodies[f], flow->counts[f], &tally);
	flow->sparse |= is_sparse(&tally);
	if (!unless_thin || !is_thin(&tally))
		rk_pool_run(flow->program->pool, "repairing the profile", num_functions,
			    repair_function, flow);
}

void rk_repair(struct rk_flow *flow)
{
	repair(flow, false);
}

void rk_repair_unless_thin(struct rk_flow *flow)
{
	repair(flow, true);
}

bool rk_needs_smoothing(const struct rk_snapshot *snapshot)
{
	struct tally tally = {0};
	for (uint32_t f = 0; f < snapshot->num_functions; f++)
		tally_balance(snapshot->functions[f].body, snapshot->functions[f].counts, &tally);
	return is_thin(&tally);
}
