#include "model/values/study.h"

uint64_t rk_value_top_calls(const struct rk_value_stream *stream, uint32_t k)
{
	uint64_t calls = 0;
	for (uint32_t i = 0; i < RK_MIN(k, stream->top.len); i++)
		calls += stream->top.data[i].count;
	return calls;
}

uint32_t rk_value_sites_kept(const struct rk_value_function *function, uint32_t min_calls)
{
	uint32_t kept = 0;
	while (kept < function->sites.len && function->sites.data[kept].counts->calls >= min_calls)
		kept++;
	return kept;
}

static void tally(struct rk_value_tally *tally, uint64_t calls)
{
	tally->things++;
	tally->calls += (double)calls;
}

static void spread(struct rk_spread *spread, const uint64_t *parts, uint64_t calls)
{
	tally(&spread->non_pointer, calls);
	for (int measure = 0; measure < RK_NUM_MEASURES; measure++) {
		unsigned __int128 tenths = (unsigned __int128)parts[measure] * RK_VALUE_BINS;
		size_t bin =
			tenths <= calls ? 0 : (size_t)RK_MIN(tenths / calls, RK_VALUE_BINS - 1);
		tally(&spread->bins[measure][bin], calls);
	}
}

static void add_calls(struct rk_value_study *study, const struct rk_value_function *function,
		      const struct rk_value_calls *counts, enum rk_value_basis basis)
{
	uint64_t best[RK_NUM_MEASURES] = {0};
	bool only_pointers = true;
	for (uint32_t i = 0; i < rk_value_num_streams(counts); i++) {
		tally(&study->parameters[basis].all, counts->calls);
		if (function->profiled[i]->type->kind == RK_TYPE_POINTER)
			continue;
		const struct rk_value_stream *stream = &counts->streams[i];
		uint64_t parts[RK_NUM_MEASURES] = {
			[RK_INVARIANCE_1] = rk_value_top_calls(stream, 1),
			[RK_INVARIANCE_4] = rk_value_top_calls(stream, 4),
			[RK_PREDICTABILITY] = counts->calls - stream->changes};
		spread(&study->parameters[basis], parts, counts->calls);
		for (int measure = 0; measure < RK_NUM_MEASURES; measure++)
			best[measure] = RK_MAX(best[measure], parts[measure]);
		only_pointers = false;
	}
	tally(&study->best[basis].all, counts->calls);
	if (!only_pointers)
		spread(&study->best[basis], best, counts->calls);
}

static void count_parameters(struct rk_value_study *study, const struct rk_value_profile *profile,
			     const struct rk_value_function *function)
{
	for (uint32_t p = 0; p < function->parameters.len; p++) {
		const struct rk_parameter *parameter = &function->parameters.data[p];
		if (!rk_values_want(profile->options, parameter->type)) {
			study->left_out[parameter->type->kind]++;
			continue;
		}
		study->wanted++;
		if (p < RK_VALUE_MAX_PARAMETERS && function->counts->parameters >> p & 1)
			study->absent[RK_PRESENT]++;
		else
			study->absent[parameter->absence ? parameter->absence
							 : RK_ABSENT_COMPUTED]++;
	}
}

// That a pointer is not null gives a compiler no constant to work with.
static bool qualifies(const struct rk_value_study *study, const struct rk_value_profile *profile,
		      const struct rk_candidate *candidate)
{
	const struct rk_value_count *top = rk_candidate_top(candidate);
	if (!top ||
	    !rk_value_is_invariant(study, (double)top->count / (double)candidate->counts->calls))
		return false;
	return candidate->function->profiled[candidate->stream]->type->kind != RK_TYPE_POINTER ||
	       profile->options & RK_VALUES_FULL_POINTERS || !top->value;
}

// A site that only repeats what holds for the whole function is not listed again.
static void find_candidates(struct rk_arena *arena, struct rk_value_study *study,
			    const struct rk_value_profile *profile,
			    const struct rk_value_function *function, uint32_t kept)
{
	uint32_t num_sites = study->options.with_rare ? function->sites.len : kept;
	for (uint32_t i = 0; i < rk_value_num_streams(function->counts); i++) {
		struct rk_candidate whole = {function, NULL, function->counts, i, .is_rare = !kept};
		bool everywhere = function->sites.len > 1 && qualifies(study, profile, &whole);
		if (everywhere)
			rk_push(arena, &study->candidates, whole);
		for (uint32_t s = 0; s < num_sites; s++) {
			const struct rk_value_site *site = &function->sites.data[s];
			struct rk_candidate here = {function, site, site->counts, i,
						    .is_rare = s >= kept};
			if (qualifies(study, profile, &here) &&
			    !(everywhere &&
			      rk_candidate_top(&here)->value == rk_candidate_top(&whole)->value))
				rk_push(arena, &study->candidates, here);
		}
	}
}

int rk_compare_candidates(const void *left, const void *right)
{
	const struct rk_candidate *a = left, *b = right;
	if (a->saves != b->saves)
		return RK_COMPARE(b->saves, a->saves);
	if (rk_candidate_top(a)->count != rk_candidate_top(b)->count)
		return RK_COMPARE(rk_candidate_top(b)->count, rk_candidate_top(a)->count);
	return a->counts != b->counts ? RK_COMPARE(a->counts, b->counts)
				      : RK_COMPARE(a->stream, b->stream);
}

void rk_value_study(struct rk_arena *arena, const struct rk_value_profile *profile,
		    struct rk_study_options options, struct rk_value_study *out)
{
	*out = (struct rk_value_study){.options = options};
	rk_each (function, &profile->functions) {
		count_parameters(out, profile, function);
		if (!function->counts->parameters)
			continue;
		uint32_t kept = rk_value_sites_kept(function, options.min_calls);
		for (uint32_t s = 0; s < function->sites.len; s++) {
			if (s < kept)
				add_calls(out, function, function->sites.data[s].counts,
					  RK_BY_CALL_SITE);
			else
				tally(&out->rare_sites, function->sites.data[s].counts->calls);
		}
		if (kept)
			add_calls(out, function, function->counts, RK_BY_PROCEDURE);
		if (kept || options.with_rare)
			find_candidates(arena, out, profile, function, kept);
	}
	rk_vec_sort(&out->candidates, rk_compare_candidates);
}
