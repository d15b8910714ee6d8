// Every function with carried counts is inferred on its own. Then counts travel along calls, in
// rounds, until they settle:
//
//	down	A function that is called but has no counts, or far too few, takes its
//		callers' count as its entry, and may call yet others.
//	up	A function with carried counts bounds the guessed calls to it; see bounds.c.
//
// At the end, a function that has lost most of its calls is scaled down, and so are its callees.
#include "carry/counting.h"

#include "base/tuned.h"
#include "carry/steps.h"
#include "infer/infer.h"
#include "match/callees.h"

#include <math.h>

struct counting {
	struct rk_carry *carry;
	uint32_t *functions;
	// [function]
	uint8_t *redone;
	uint64_t *carried_entry;     // as first inferred
	struct rk_traffic *unseen;   // calls that no call site accounts for
	const bool *directly_called; // NULL until deserted functions are looked for
};

static struct rk_counts *copy_counts(struct rk_arena *arena, const struct rk_carry *carry,
				     uint32_t function, const struct rk_counts *old)
{
	const struct rk_body *body = carry->new->bodies[function];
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

// Unchanged code may call new functions through its pointers.
static void retarget(struct rk_arena *arena, struct rk_carry *carry, uint32_t function)
{
	RK_SCRATCH scratch = {0};
	struct rk_evidence evidence = rk_carry_evidence(&scratch, carry, function);
	rk_infer_calls(arena, carry->new->bodies[function], &evidence.targets,
		       carry->flow.counts[function]);
}

static void count_function(void *context, struct rk_worker *worker, uint32_t item)
{
	struct counting *counting = context;
	struct rk_carry *carry = counting->carry;
	uint32_t function = counting->functions[item];
	const struct rk_body *body = carry->new->bodies[function];
	struct rk_demand *demand = &carry->demand[function];
	uint32_t twin = demand->called ? RK_NONE : rk_match_twin(&carry->match, function);
	if (twin != RK_NONE && !carry->old.functions[twin].counts->opaque) {
		demand->backing = NULL;
		carry->flow.counts[function] = copy_counts(&worker->arena, carry, function,
							   carry->old.functions[twin].counts);
		if (rk_hints_have_new_target(&carry->hints, &carry->match, function))
			retarget(&worker->arena, carry, function);
		return;
	}
	RK_SCRATCH scratch = {0};
	struct rk_evidence evidence = rk_carry_evidence(&scratch, carry, function);
	struct rk_counts *counts = rk_counts_new(&worker->arena, body);
	float **chances = &carry->predictor.remembered[function];
	if (!*chances)
		*chances = rk_arena_array(&worker->arena, float, body->num_blocks);
	if (!demand->backing)
		demand->backing =
			rk_arena_array(&worker->arena, struct rk_backing, body->num_blocks);
	rk_infer_with_backing(body, &evidence, &carry->predictor, counts, demand->backing);
	rk_infer_calls(&worker->arena, body, &evidence.targets, counts);
	carry->flow.counts[function] = rk_counts_weight(body, counts) > 0 ? counts : NULL;
}

static void count_functions(struct counting *counting, const rk_ids *functions)
{
	RK_SCRATCH scratch = {0};
	const struct rk_program *new = counting->carry->new;
	rk_keys sized = {0};
	rk_each (f, functions)
		if (new->bodies[*f])
			rk_push(&scratch, &sized, rk_pair(new->bodies[*f]->num_blocks >> 6, *f));
	counting->functions = rk_largest_first(&scratch, &sized);
	rk_pool_run(new->pool, "inferring counts", sized.len, count_function, counting);
}

// Branch habits are learned from the new code, whose constants and names may all have changed.
// Where no share was carried, a trusted hint teaches too: what it ran tells of like code that it
// did not.
static const struct rk_body *teach(void *context, struct rk_arena *arena, uint32_t function,
				   struct rk_evidence *out)
{
	const struct rk_carry *carry = context;
	const struct rk_body *body = carry->new->bodies[function];
	const struct rk_hint *hint = rk_hints_best(&carry->hints, function);
	bool carried = rk_match_has_counts(&carry->match, function);
	if (!carried && !hint)
		return NULL;
	*out = carried ? rk_match_evidence(arena, &carry->match, function, true)
		       : rk_evidence_new(arena, body);
	for (uint32_t b = 0; hint && hint->trust[function] >= LEAST_TAUGHT && b < body->num_blocks;
	     b++) {
		const struct rk_counts *counts = hint->flow.counts[function];
		if (!counts->block[b] || out->share_confidence[b] >= LEAST_TAUGHT)
			continue;
		out->share_confidence[b] = (float)LEAST_TAUGHT;
		rk_each_edge (e, body, b)
			out->share[e] = (float)((double)counts->edge[e] / (double)counts->block[b]);
	}
	return body;
}

// The calls that a function with carried counts should take as its entry count in place of those,
// or none. Guesses never count here.
static struct rk_traffic calls_over_carried(const struct counting *counting, uint32_t f,
					    struct rk_traffic traffic)
{
	double entry = (double)counting->carried_entry[f];
	if (counting->directly_called && counting->directly_called[f] &&
	    traffic.calls < DESERTED * entry) {
		double old = rk_match_entry(&counting->carry->match, f).count,
		       calls = fmax(traffic.calls, ceil(DESERTED_LEFT * fmin(entry, old)));
		return (struct rk_traffic){calls, 0, 0, 1, (float)calls};
	}
	traffic.calls -= traffic.guessed;
	traffic.guessed = 0;
	bool undercounted =
		traffic.calls > UNDERCOUNT * entry &&
		(counting->carry->sample <= 0 || counting->carry->match.old_function[f] == RK_NONE);
	return undercounted ? traffic : (struct rk_traffic){0};
}

// The same for a function without any.
static struct rk_traffic calls_to_follow(const struct counting *counting, uint32_t f,
					 struct rk_traffic traffic)
{
	const struct rk_carry *carry = counting->carry;
	double guessed =
		fmin(ceil(traffic.guessed * CALL_CAUTION), fmax(CALL_GROWTH * traffic.root, 1));
	traffic.calls += guessed - traffic.guessed;
	traffic.guessed = guessed;
	if (traffic.calls < counting->unseen[f].calls)
		traffic = counting->unseen[f];
	double faint = FAINT_CALLS * carry->sample;
	if (carry->sample > 0 && carry->match.old_function[f] != RK_NONE && traffic.calls > faint)
		return (struct rk_traffic){faint, 0, faint, traffic.reach, (float)faint};
	return traffic;
}

// Lists the functions whose calls have changed too much for their counts.
static rk_ids follow_calls(struct rk_arena *arena, struct counting *counting)
{
	struct rk_carry *carry = counting->carry;
	RK_SCRATCH scratch = {0};
	const struct rk_traffic *all = rk_traffic_of(&scratch, carry);
	rk_ids functions = {0};
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++) {
		struct rk_demand *demand = &carry->demand[f];
		struct rk_traffic traffic = rk_match_has_counts(&carry->match, f)
						    ? calls_over_carried(counting, f, all[f])
						    : calls_to_follow(counting, f, all[f]);
		double now = (double)rk_count_round(traffic.calls), before = (double)demand->called;
		if (fmax(now, before) <= DRIFT * fmin(now, before) ||
		    !rk_program_has_body(carry->new, f) || counting->redone[f] >= MAX_REDONE)
			continue;
		counting->redone[f]++;
		demand->called = rk_count_round(now);
		demand->entry = (struct rk_backing){
			.hinted = now > 0 ? (float)(traffic.hinted / traffic.calls) : 0,
			.guessed = now > 0 ? (float)(traffic.guessed / traffic.calls) : 0,
			.reach = traffic.reach,
			.root = fmaxf(traffic.root, (float)(traffic.calls - traffic.guessed))};
		rk_push(arena, &functions, f);
	}
	return functions;
}

static struct rk_error *recount(struct counting *counting, const rk_ids *functions)
{
	RK_TRY(rk_match_adopt(&counting->carry->match, functions->data, functions->len));
	count_functions(counting, functions);
	return NULL;
}

static struct rk_error *flow_down(struct counting *counting)
{
	for (unsigned wave = 0; wave < MAX_CALL_WAVES; wave++) {
		RK_SCRATCH scratch = {0};
		rk_ids functions = follow_calls(&scratch, counting);
		if (!functions.len)
			break;
		RK_TRY(recount(counting, &functions));
	}
	return NULL;
}

static struct rk_error *flow_up(struct counting *counting)
{
	RK_SCRATCH scratch = {0};
	rk_ids functions = {0};
	RK_TRY(rk_bound_callers(&scratch, counting->carry, rk_traffic_of(&scratch, counting->carry),
				&functions));
	return recount(counting, &functions);
}

// Functions may be reached in ways that no call site shows: by indirect calls, or from outside.
static void expect_unseen_calls(struct counting *counting)
{
	RK_SCRATCH scratch = {0};
	const struct rk_carry *carry = counting->carry;
	rk_override_list overrides = rk_guess_overrides(&scratch, &carry->match);
	rk_each (override, &overrides) {
		double calls = (double) override->calls;
		counting->unseen[override->function] =
			(struct rk_traffic){calls, 0, calls, override->reach, (float)calls};
	}
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++) {
		double calls =
			ceil(rk_hints_entries(&carry->hints, f) *
			     (carry->match.old_function[f] == RK_NONE ? HINTED_NEW : HINTED_OLD));
		if (calls > 0)
			counting->unseen[f] = (struct rk_traffic){calls, calls, 0, 1, (float)calls};
	}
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

static void prepare(struct rk_carry *carry)
{
	struct rk_arena *arena = rk_match_arena(&carry->match);
	uint32_t num_functions = rk_num_functions(carry->new);
	carry->flow = rk_flow_new(carry->new);
	carry->demand = rk_arena_array(arena, struct rk_demand, num_functions);
	carry->guess_limit = GUESS_LIMIT * hottest_count(&carry->old);
	rk_mark_blind(carry);
	carry->predictor = (struct rk_predictor){carry->new, carry->match.lines.new.files,
						 .never_ran = rk_find_never_ran(arena, carry)};
	rk_hints_weigh(&carry->hints, &carry->match);
	if (!carry->match.options.disabled[RK_STAGE_LEARNING]) {
		rk_predictor_learn(carry->new->pool, &carry->predictor, num_functions, teach,
				   carry);
	}
	carry->predictor.remembered = rk_arena_array(arena, float *, num_functions);
	for (uint32_t f = 0; f < num_functions; f++) {
		struct rk_estimate entry = rk_match_entry(&carry->match, f);
		carry->demand[f].most_calls = entry.ceiling > 0 ? entry.count + carry->sample : 0;
	}
}

struct rk_error *rk_carry_count(struct rk_carry *carry)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_num_functions(carry->new);
	struct counting counting = {
		carry, .redone = rk_arena_array(&scratch, uint8_t, num_functions),
		.carried_entry = rk_arena_array(&scratch, uint64_t, num_functions),
		.unseen = rk_arena_array(&scratch, struct rk_traffic, num_functions)};
	prepare(carry);
	rk_ids functions = {0};
	for (uint32_t f = 0; f < num_functions; f++)
		if (rk_match_has_counts(&carry->match, f))
			rk_push(&scratch, &functions, f);
	count_functions(&counting, &functions);
	if (carry->match.options.disabled[RK_STAGE_NEW_CODE])
		return NULL;
	rk_each (f, &functions)
		counting.carried_entry[*f] =
			carry->flow.counts[*f] ? carry->flow.counts[*f]->entry : 0;
	expect_unseen_calls(&counting);
	RK_TRY(flow_down(&counting));
	for (unsigned step = 0; step < STEPS_UP; step++) {
		RK_TRY(flow_up(&counting));
		RK_TRY(flow_down(&counting));
	}
	// Only now have all callers been found that can be.
	counting.directly_called = rk_find_directly_called(&scratch, carry);
	memset(counting.redone, 0, num_functions);
	return flow_down(&counting);
}
