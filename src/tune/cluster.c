#include "tune/cluster.h"

#include <math.h>

#define LEAST_GAIN 1.05	     // an option set that gains less is no better than none
#define TIE 1.03	     // one that is this close to the best is a best one too
#define ATTRIBUTE_PRICE 1.05 // an attribute stops inlining, which a proxy does not feel
enum {
	MAX_SPLITS = 4
};

static int compare_kinds(const struct rk_segment *a, const struct rk_segment *b)
{
	return rk_segments_similar(a, b) ? RK_COMPARE(a->traits, b->traits)
					 : strcmp(a->shape, b->shape);
}

static int compare_segments(const void *x, const void *y)
{
	const struct rk_segment *a = x, *b = y;
	int order = compare_kinds(a, b);
	if (!order)
		order = RK_COMPARE(a->total, b->total);
	return order ? order : memcmp(a->weights, b->weights, a->num_weights * sizeof(*a->weights));
}

static int compare_groups(const void *x, const void *y)
{
	const struct rk_similar_loops *a = x, *b = y;
	return a->count != b->count ? RK_COMPARE(b->count, a->count)
				    : compare_kinds(a->members, b->members);
}

rk_segment_pool rk_pool_segments(struct rk_arena *arena, rk_segments *segments)
{
	rk_segment_pool pool = {0};
	rk_vec_sort(segments, compare_segments);
	rk_each (segment, segments) {
		if (!pool.len || compare_kinds(rk_last(&pool)->members, segment))
			rk_push(arena, &pool, (struct rk_similar_loops){segment, 0});
		rk_last(&pool)->count++;
	}
	rk_vec_sort(&pool, compare_groups);
	return pool;
}

void rk_bounds(const struct rk_segment *members, uint32_t count, uint32_t *lower, uint32_t *upper)
{
	for (uint32_t slot = 0; slot < members->num_weights; slot++) {
		lower[slot] = upper[slot] = members->weights[slot];
		for (uint32_t m = 1; m < count; m++) {
			lower[slot] = RK_MIN(lower[slot], members[m].weights[slot]);
			upper[slot] = RK_MAX(upper[slot], members[m].weights[slot]);
		}
	}
}

struct clustering {
	struct rk_arena *arena;
	const struct rk_option_set *sets;
	rk_try_options *try_options;
	void *context;
	struct rk_template *template;
	rk_ranges ranges;
	bool stop;
};

static struct rk_error *trial_at(struct clustering *c, uint32_t *weights, struct rk_trial *out)
{
	size_t size = rk_shape_slots(c->template->shape) * sizeof(*weights);
	rk_each (trial, &c->template->trials)
		if (memcmp(trial->weights, weights, size) == 0) {
			*out = *trial;
			return NULL;
		}
	*out = (struct rk_trial){.weights = weights};
	if (!c->stop)
		RK_TRY(c->try_options(c->context, out, &c->stop));
	if (!c->stop)
		rk_push(c->arena, &c->template->trials, *out);
	return NULL;
}

static double worth(const struct clustering *c, const struct rk_trial *trial, uint32_t set)
{
	double speedup = trial->speedup[set] / (c->sets[set].attribute ? ATTRIBUTE_PRICE : 1);
	if (!set)
		return 1;
	return speedup >= LEAST_GAIN ? speedup : 0;
}

static bool is_best(const struct clustering *c, const struct rk_trial *trial, uint32_t set)
{
	for (uint32_t other = 0; c->sets[other].name; other++)
		if (worth(c, trial, other) > worth(c, trial, set) * TIE)
			return false;
	return true;
}

// Of the sets that are best at both ends, or of all, the one whose worse end is best.
static uint32_t choose(const struct clustering *c, const struct rk_trial ends[2], bool only_best)
{
	uint32_t chosen = RK_NONE;
	double most = 0;
	for (uint32_t set = 0; c->sets[set].name; set++) {
		double least = fmin(worth(c, &ends[0], set), worth(c, &ends[1], set));
		if (least > most &&
		    (!only_best || (is_best(c, &ends[0], set) && is_best(c, &ends[1], set))))
			chosen = set, most = least;
	}
	return chosen;
}

static struct rk_error *bisect(struct clustering *c, const struct rk_segment *members,
			       uint32_t count, uint32_t least, uint32_t most, uint32_t splits)
{
	struct rk_range range = {rk_arena_array(c->arena, uint32_t, members->num_weights),
				 rk_arena_array(c->arena, uint32_t, members->num_weights), least,
				 most, .speedup = 1};
	rk_bounds(members, count, range.lower, range.upper);
	struct rk_trial ends[2];
	RK_TRY(trial_at(c, range.lower, &ends[0]));
	RK_TRY(trial_at(c, range.upper, &ends[1]));
	if (c->stop)
		return NULL;
	range.option_set = choose(c, ends, true);
	if (range.option_set == RK_NONE && splits < MAX_SPLITS &&
	    members[0].total < members[count - 1].total) {
		uint64_t sum = 0;
		for (uint32_t m = 0; m < count; m++)
			sum += members[m].total;
		uint32_t mean = (uint32_t)(sum / RK_MAX(count, 1)), light = 0;
		while (members[light].total <= mean)
			light++;
		RK_TRY(bisect(c, members, light, least, mean, splits + 1));
		return bisect(c, members + light, count - light, mean + 1, most, splits + 1);
	}
	if (range.option_set == RK_NONE)
		range.option_set = choose(c, ends, false);
	if (range.option_set)
		range.speedup =
			fmin(ends[0].speedup[range.option_set], ends[1].speedup[range.option_set]);
	rk_push(c->arena, &c->ranges, range);
	return NULL;
}

struct rk_error *rk_cluster(struct rk_arena *arena, const struct rk_similar_loops *loops,
			    const struct rk_option_set *sets, rk_try_options *try_options,
			    void *context, struct rk_template *template)
{
	struct clustering c = {arena, sets, try_options, context, .template = template};
	// Ranges join the template only when all are known, since `try_options` may save it.
	struct rk_error *err = bisect(&c, loops->members, loops->count, loops->members[0].total,
				      loops->members[loops->count - 1].total, 0);
	if (err || c.stop)
		return err;
	template->ranges = c.ranges;
	template->trials.len = 0;
	return NULL;
}
