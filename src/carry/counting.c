// Every function with carried counts is inferred on its own. Then come the functions that those
// call but that got no counts, or far too few: each takes its callers' count as its entry, and may
// call yet others.
#include "carry/counting.h"

#include "carry/overrides.h"
#include "infer/infer.h"
#include "match/callees.h"

#define UNDERCOUNT 4.0 // a function is redone if it is called this many times as often as it ran

#define RESCALED_SURE 0.5
#define FEW_RUNS 4.0 // these say little about the runs to come
#define CALLEE_MARGIN 1.0
#define CALLEE_SURE 0.05
#define GUESS_LIMIT 0.1 // of the hottest old count

enum {
	MAX_WAVES = 16,
	MAX_REDONE = 2, // or recursion would raise a count with every wave
};

struct counting {
	struct rk_carry *carry;
	uint32_t *functions;
	float **reach;	    // [function][block]; NULL where counts were copied
	float *entry_reach; // [function] of the likeliest call to it
	uint8_t *redone;    // [function]
	double guess_limit;
};

// The counts were those of other callers, so only their proportions hold, and less surely.
static void rescale(const struct rk_body *body, double called, struct rk_evidence *evidence)
{
	double entry = evidence->entry.count > 0 ? evidence->entry.count : evidence->block[0].count;
	float kept = entry > 0 ? (float)(RESCALED_SURE * entry / (entry + FEW_RUNS)) : 0;
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		struct rk_estimate *e = &evidence->block[b];
		double count =
			entry > 0 ? RK_MIN(e->count * called / entry, (double)RK_COUNT_MAX) : 0;
		*e = (struct rk_estimate){count, e->floor * kept, e->ceiling * kept};
	}
	evidence->entry = (struct rk_estimate){called, 1, 1};
}

// New code that calls an old function has often taken the call over from other code, and then
// makes it no more often than the function ran.
static void limit_by_callees(const struct rk_carry *carry, const struct rk_body *body,
			     struct rk_evidence *evidence)
{
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		struct rk_estimate *estimate = &evidence->block[insn->block];
		if (insn->callee == RK_NONE || insn->kind == RK_INSN_BRANCH || estimate->floor > 0)
			continue;
		double most = carry->most_calls[insn->callee] * CALLEE_MARGIN;
		if (most > 0 && (estimate->ceiling <= 0 || most < estimate->count))
			*estimate = (struct rk_estimate){most, 0, (float)CALLEE_SURE};
	}
}

struct rk_evidence rk_carry_evidence(struct rk_arena *arena, const struct rk_carry *carry,
				     uint32_t function)
{
	const struct rk_body *body = carry->new.bodies[function];
	struct rk_evidence evidence = rk_match_evidence(arena, &carry->match, function);
	if (carry->called[function])
		rescale(body, (double)carry->called[function], &evidence);
	limit_by_callees(carry, body, &evidence);
	return evidence;
}

static struct rk_counts *copy_counts(struct rk_arena *arena, const struct rk_carry *carry,
				     uint32_t function, const struct rk_counts *old)
{
	const struct rk_body *body = carry->new.bodies[function];
	struct rk_counts *counts = rk_arena_copy(arena, old, 1, sizeof(*old));
	rk_vec_keep(arena, &counts->calls);
	rk_each (call, &counts->calls) {
		if (body->insns[call->insn].callee != RK_NONE)
			call->callee = body->insns[call->insn].callee;
		else
			call->callee =
				rk_match_callee(&carry->match, call->callee, function, call->insn);
	}
	rk_calls_normalize(&counts->calls);
	return counts;
}

static void count_function(void *context, struct rk_worker *worker, uint32_t item)
{
	struct counting *counting = context;
	struct rk_carry *carry = counting->carry;
	uint32_t function = counting->functions[item];
	const struct rk_body *body = carry->new.bodies[function];
	uint32_t twin = carry->called[function] ? RK_NONE : rk_match_twin(&carry->match, function);
	if (twin != RK_NONE && !carry->old.functions[twin].counts->opaque) {
		carry->flow.counts[function] = copy_counts(&worker->arena, carry, function,
							   carry->old.functions[twin].counts);
		return;
	}
	RK_SCRATCH scratch = {0};
	struct rk_evidence evidence = rk_carry_evidence(&scratch, carry, function);
	struct rk_counts *counts = rk_counts_new(&worker->arena, body);
	evidence.limit = RK_MAX(counting->guess_limit, evidence.entry.count);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (evidence.block[b].floor > 0)
			evidence.limit = RK_MAX(evidence.limit, evidence.block[b].count);
	if (carry->called[function])
		evidence.entry_reach = counting->entry_reach[function];
	counting->reach[function] = rk_arena_array(&worker->arena, float, body->num_blocks);
	rk_infer_with_reach(body, &evidence, &carry->predictor, counts, counting->reach[function]);
	rk_infer_calls(&worker->arena, body, &evidence.targets, counts);
	carry->flow.counts[function] = rk_counts_weight(body, counts) > 0 ? counts : NULL;
}

static void count_functions(struct counting *counting, const rk_ids *functions)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *new = &counting->carry->new;
	rk_keys sized = {0};
	rk_each (f, functions)
		if (new->bodies[*f])
			rk_push(&scratch, &sized, rk_pair(new->bodies[*f]->num_blocks >> 6, *f));
	counting->functions = rk_largest_first(&scratch, &sized);
	rk_pool_run(new->pool, "inferring counts", sized.len, count_function, counting);
	rk_each (f, functions) {
		const struct rk_counts *counts = counting->carry->flow.counts[*f];
		for (uint32_t c = 0; counts && c < counts->calls.len; c++) {
			const struct rk_call *call = &counts->calls.data[c];
			float reach =
				counting->reach[*f]
					? counting->reach[*f]
							 [new->bodies[*f]->insns[call->insn].block]
					: 1;
			if (call->callee != RK_NONE)
				counting->entry_reach[call->callee] =
					RK_MAX(counting->entry_reach[call->callee], reach);
		}
	}
}

// Branch habits are learned from the new code, whose constants and names may all have changed.
static const struct rk_body *teach(void *context, struct rk_arena *arena, uint32_t function,
				   struct rk_evidence *out)
{
	const struct rk_carry *carry = context;
	if (!rk_match_has_counts(&carry->match, function))
		return NULL;
	*out = rk_match_shares(arena, &carry->match, function);
	return carry->new.bodies[function];
}

static rk_ids find_undercounted(struct rk_arena *arena, struct counting *counting)
{
	struct rk_carry *carry = counting->carry;
	RK_SCRATCH scratch = {0};
	const uint64_t *incoming = rk_flow_incoming(&scratch, &carry->flow);
	rk_ids functions = {0};
	for (uint32_t f = 0; f < rk_binary_num_functions(&carry->new); f++) {
		const struct rk_counts *counts = carry->flow.counts[f];
		double known = RK_MAX(counts ? (double)counts->entry : 0, (double)carry->called[f]);
		if ((double)incoming[f] > UNDERCOUNT * known &&
		    rk_binary_has_body(&carry->new, f) && counting->redone[f] < MAX_REDONE) {
			counting->redone[f]++;
			carry->called[f] = incoming[f];
			rk_push(arena, &functions, f);
		}
	}
	return functions;
}

static void add_overrides(struct rk_arena *arena, struct counting *counting, rk_ids *functions)
{
	rk_override_list overrides = rk_guess_overrides(arena, &counting->carry->match);
	rk_each (override, &overrides) {
		if (counting->carry->called[override->function])
			continue;
		counting->carry->called[override->function] = override->calls;
		counting->entry_reach[override->function] = override->reach;
		rk_push(arena, functions, override->function);
	}
}

// A function is known not to have run only if the profile is exact and its code was nowhere else.
static const bool *find_never_ran(struct rk_carry *carry)
{
	const struct rk_match *match = &carry->match;
	bool *never_ran =
		rk_arena_array(rk_match_arena(match), bool, rk_binary_num_functions(&carry->new));
	for (uint32_t f = 0; f < rk_binary_num_functions(&carry->new) && !carry->old.sparse; f++) {
		const struct rk_old_function *old =
			match->old_function[f] == RK_NONE
				? NULL
				: &carry->old.functions[match->old_function[f]];
		never_ran[f] =
			old && !old->counts && !old->is_fragment && !rk_match_has_counts(match, f);
	}
	return never_ran;
}

static double hottest_count(const struct rk_snapshot *old)
{
	uint64_t most = 0;
	for (uint32_t f = 0; f < old->num_functions; f++)
		for (uint32_t b = 0;
		     old->functions[f].body && b < old->functions[f].body->num_blocks; b++)
			most = RK_MAX(most, old->functions[f].counts->block[b]);
	return (double)most;
}

struct rk_error *rk_carry_count(struct rk_carry *carry)
{
	RK_SCRATCH scratch = {0};
	const bool *disabled = carry->match.options.disabled;
	uint32_t num_functions = rk_binary_num_functions(&carry->new);
	struct counting counting = {carry,
				    NULL,
				    rk_arena_array(&scratch, float *, num_functions),
				    rk_arena_array(&scratch, float, num_functions),
				    rk_arena_array(&scratch, uint8_t, num_functions),
				    GUESS_LIMIT * hottest_count(&carry->old)};
	carry->flow = rk_flow_new(&carry->new);
	carry->called = rk_arena_array(rk_match_arena(&carry->match), uint64_t, num_functions);
	if (!disabled[RK_STAGE_LEARNING])
		carry->predictor = rk_predictor_train(carry->new.pool, carry->match.lines.new.files,
						      num_functions, teach, carry);
	carry->predictor.never_ran = find_never_ran(carry);
	rk_ids functions = {0};
	carry->most_calls = rk_arena_array(rk_match_arena(&carry->match), double, num_functions);
	for (uint32_t f = 0; f < num_functions; f++) {
		struct rk_estimate entry = rk_match_entry(&carry->match, f);
		carry->most_calls[f] = entry.ceiling > 0 ? entry.count : 0;
		if (rk_match_has_counts(&carry->match, f))
			rk_push(&scratch, &functions, f);
	}
	count_functions(&counting, &functions);
	for (unsigned wave = 0; wave < MAX_WAVES && functions.len && !disabled[RK_STAGE_NEW_CODE];
	     wave++) {
		functions = find_undercounted(&scratch, &counting);
		if (!wave)
			add_overrides(&scratch, &counting, &functions);
		RK_TRY(rk_match_adopt(&carry->match, functions.data, functions.len));
		count_functions(&counting, &functions);
	}
	return NULL;
}
