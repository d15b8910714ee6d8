#include "carry/summary.h"

#include "carry/counters/counters.h"
#include "carry/steps.h"
#include "carry/traffic.h"

static int compare_fates(const void *left, const void *right)
{
	const struct rk_function_fate *a = left, *b = right;
	int order = RK_COMPARE(b->lost, a->lost);
	return order ? order : RK_COMPARE(a->function, b->function);
}

static int compare_stale(const void *left, const void *right)
{
	const struct rk_function_fate *a = left, *b = right;
	int order = RK_COMPARE(b->stale, a->stale);
	return order ? order : RK_COMPARE(a->function, b->function);
}

rk_fates rk_summary_stale(struct rk_arena *arena, const struct rk_summary *summary)
{
	rk_fates stale = {0};
	rk_each (fate, &summary->functions)
		if (fate->stale > 0)
			rk_push(arena, &stale, *fate);
	rk_vec_sort(&stale, compare_stale);
	return stale;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct rk_source_faults source_faults(struct rk_arena *arena,
					     const struct rk_line_side *side)
{
	struct rk_source_faults faults = {0};
	for (uint32_t i = 0; i < side->num_files; i++) {
		if (side->files[i].missing)
			rk_push(arena, &faults.missing, side->files[i].path);
		if (side->files[i].differs)
			rk_push(arena, &faults.changed, side->files[i].path);
	}
	return faults;
}

static int compare_guesses(const void *left, const void *right)
{
	const struct rk_guess *a = left, *b = right;
	int order = RK_COMPARE(b->weight, a->weight);
	return order ? order : RK_COMPARE(a->function, b->function);
}

static struct rk_grounds grounds_of(struct rk_arena *arena, const struct rk_carry *carry)
{
	struct rk_grounds grounds = {0};
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++) {
		struct rk_guess guess = {f, .name = rk_program_function(carry->new, f)->name};
		for (uint32_t b = 0; carry->flow.counts[f] && b < carry->new->bodies[f]->num_blocks;
		     b++) {
			struct rk_backing backing = rk_carry_backing(carry, f, b);
			double weight =
				rk_block_weight(carry->new->bodies[f], carry->flow.counts[f], b);
			grounds.carried += weight * RK_MAX(1 - backing.hinted - backing.guessed, 0);
			grounds.hinted += weight * backing.hinted;
			guess.weight += weight * backing.guessed;
		}
		grounds.guessed += guess.weight;
		if (guess.weight > 0)
			rk_push(arena, &grounds.guesses, guess);
	}
	return grounds;
}

void rk_summary_sort(struct rk_summary *summary)
{
	rk_each (fate, &summary->functions) {
		summary->by_method[fate->method].functions++;
		summary->by_method[fate->method].weight += fate->weight;
	}
	rk_vec_sort(&summary->functions, compare_fates);
	rk_vec_sort(&summary->output.guesses, compare_guesses);
	rk_vec_sort(&summary->old_sources.missing, compare_paths);
	rk_vec_sort(&summary->old_sources.changed, compare_paths);
	rk_vec_sort(&summary->new_sources.missing, compare_paths);
	rk_vec_sort(&summary->new_sources.changed, compare_paths);
}

void rk_summary_finish(struct rk_arena *arena, struct rk_summary *summary,
		       const struct rk_line_map *lines)
{
	summary->old_sources = source_faults(arena, &lines->old);
	summary->new_sources = source_faults(arena, &lines->new);
	rk_summary_sort(summary);
}

static uint64_t declaration(const struct rk_body *body)
{
	return body ? rk_position_line(&body->scopes[0].declared) : 0;
}

struct rk_function_fate rk_carry_fate(const struct rk_carry *carry, uint32_t function)
{
	const struct rk_old_function *old = &carry->old.functions[function];
	uint32_t new = carry->match.new_function[function];
	return (struct rk_function_fate){
		function,
		old->name,
		new == RK_NONE ? old->name : rk_program_function(carry->new, new)->name,
		declaration(old->body),
		new == RK_NONE ? 0 : declaration(carry->new->bodies[new]),
		.method = carry->match.method[function]};
}

struct rk_error *rk_carry_summary(struct rk_arena *arena, struct rk_carry *carry,
				  struct rk_summary *out)
{
	RK_SCRATCH scratch = {0};
	double *as_is = rk_arena_array(&scratch, double, carry->old.num_functions);
	if (carry->old.counters)
		rk_counters_as_is(carry, as_is);
	else
		RK_TRY(rk_carry_as_is(carry, as_is));
	uint8_t **bases = rk_match_bases(&scratch, &carry->match);
	*out = (struct rk_summary){.model = RK_MODEL_FLOW,
				   .weight = carry->old.weight,
				   .fit_percent = carry->old.fit_percent,
				   .sparse = carry->old.sparse,
				   .output = grounds_of(arena, carry),
				   .hints = carry->hints,
				   .gain = carry->gain,
				   .dropped =
					   carry->old.counters ? carry->old.counters->dropped : 0,
				   .profiled_layout = carry->predictor.profiled_layout};
	for (uint32_t f = 0; f < carry->old.num_functions; f++) {
		const struct rk_old_function *old = &carry->old.functions[f];
		if (!rk_counts_here(old))
			continue;
		const uint8_t *elsewhere = old->journey ? old->journey->bases : NULL;
		// BOLT does not look into another module's profile.
		if (old->journey && old->journey->from)
			as_is[f] = 0;
		struct rk_function_fate fate = rk_carry_fate(carry, f);
		fate.weight = old->weight;
		fate.stale = old->weight - as_is[f];
		out->as_is += as_is[f];
		for (uint32_t b = 0; b < old->body->num_blocks; b++) {
			double weight = rk_block_weight(old->body, old->counts, b);
			int basis = RK_MAX(bases[f][b], elsewhere ? elsewhere[b] : RK_LOST);
			out->by_basis[basis] += weight;
			fate.lost += basis == RK_LOST ? weight : 0;
		}
		rk_push(arena, &out->functions, fate);
	}
	// Counts that do not fit have no block, so they are taken to weigh as much as those that
	// do.
	double misfit = out->fit_percent > 0 && out->fit_percent < 100
				? out->weight * (100 / out->fit_percent - 1)
				: 0;
	out->weight += misfit;
	out->by_basis[RK_LOST] += misfit;
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++) {
		out->new_functions += carry->flow.counts[f] != NULL;
		out->inferred_functions += carry->flow.counts[f] && carry->demand[f].called;
	}
	rk_summary_finish(arena, out, &carry->match.lines);
	return NULL;
}
