#include "model/values/contrast.h"

#include <math.h>

static double values_in(const rk_value_counts *counts)
{
	double sum = 0;
	rk_each (calls, counts)
		for (uint32_t i = 0; calls->site == RK_SITE_ALL && i < rk_value_num_streams(calls);
		     i++)
			sum += (double)rk_value_top_calls(&calls->streams[i], UINT32_MAX);
	return sum;
}

// The same calls in another profile, or NULL.
static const struct rk_value_calls *counterpart(const struct rk_value_calls *calls,
						const rk_value_counts *other)
{
	uint32_t k = rk_bisect(item, other,
			       item->function != calls->function ? item->function < calls->function
								 : item->site < calls->site);
	const struct rk_value_calls *found = k < other->len ? &other->data[k] : NULL;
	return found && found->function == calls->function && found->site == calls->site &&
			       found->parameters == calls->parameters
		       ? found
		       : NULL;
}

static double overlap_of(const rk_value_counts *a, const rk_value_counts *b)
{
	double all_a = values_in(a), all_b = values_in(b), overlap = 0;
	rk_each (calls, a) {
		const struct rk_value_calls *other =
			calls->site == RK_SITE_ALL ? counterpart(calls, b) : NULL;
		for (uint32_t i = 0; other && all_b > 0 && i < rk_value_num_streams(calls); i++)
			rk_each (entry, &calls->streams[i].top) {
				uint64_t count =
					rk_value_find(&other->streams[i], entry->value).count;
				overlap +=
					RK_MIN((double)entry->count / all_a, (double)count / all_b);
			}
	}
	return RK_MIN(overlap, 1);
}

static int compare_contrasted(const void *left, const void *right)
{
	const struct rk_contrasted *a = left, *b = right;
	if (a->share != b->share)
		return RK_COMPARE(b->share, a->share);
	return a->is_reference != b->is_reference ? RK_COMPARE(a->is_reference, b->is_reference)
						  : RK_COMPARE(a->candidate, b->candidate);
}

// `listed` has the values of parameters that hold in both, so that the reference adds none again.
static void add_candidates(struct rk_arena *arena, const struct rk_value_study *study,
			   const rk_value_counts *other, bool is_reference, struct rk_map *listed,
			   struct rk_value_contrast *out)
{
	double all = 0;
	rk_each (candidate, &study->candidates)
		all += candidate->saves;
	rk_each (candidate, &study->candidates) {
		struct rk_contrasted c = {candidate, is_reference,
					  counterpart(candidate->counts, other),
					  .share = all > 0 ? candidate->saves / all : 0};
		if (c.other) {
			c.other_count = rk_value_find(&c.other->streams[candidate->stream],
						      rk_candidate_top(candidate)->value)
						.count;
			c.holds = rk_value_is_invariant(study, (double)c.other_count /
								       (double)c.other->calls);
		}
		uint64_t key = rk_mix(rk_mix(candidate->counts->function, candidate->stream),
				      rk_candidate_top(candidate)->value);
		if (c.holds && rk_map_add(arena, listed, key, is_reference) != is_reference)
			continue;
		rk_push(arena, &out->list, c);
		out->candidates.both += c.holds;
		out->candidates.only_test += !c.holds && !is_reference;
		out->candidates.only_reference += !c.holds && is_reference;
		out->savings -= c.holds || is_reference ? 0 : c.share;
	}
}

struct rk_value_contrast rk_value_contrast(struct rk_arena *arena,
					   const struct rk_value_runs *const runs[2],
					   const struct rk_value_study *const studies[2])
{
	struct rk_value_contrast out = {overlap_of(&runs[0]->counts, &runs[1]->counts),
					.savings = 1};
	struct rk_map listed = {0};
	add_candidates(arena, studies[0], &runs[1]->counts, false, &listed, &out);
	add_candidates(arena, studies[1], &runs[0]->counts, true, &listed, &out);
	bool saves = studies[0]->candidates.len && studies[0]->candidates.data->saves > 0;
	out.savings = saves ? RK_MAX(out.savings, 0) : NAN;
	rk_vec_sort(&out.list, compare_contrasted);
	return out;
}
