// Say that a loop takes 100 branches and then runs an instruction that ends every burst. Bursts
// start evenly over the 100, so all of them hold the last branch, half of them the 50th, and one in
// a hundred the first. In code without such an end, each branch would be held by all the bursts
// that start within 1,024 branches before it.
//
// The lengths of the bursts that end at one place tell how many start at each distance from it:
// here equally many up to 100, and none beyond. That density, times 1,024, is the count that is due
// at the distance. Each burst is given what is still owed at the distances that it covers, so
// counts only ever grow, as checkpoints need.
//
// The density can only fall with distance. It is fitted in steps, and a step is made only where the
// lengths leave no doubt. What is left of it at full length belongs to stretches of code that are
// longer than a burst, and nothing tells where those begin. Each lacks half a burst's worth of
// counts at its start. So if they are common, only the first branches of each burst are counted,
// and for that much more: the shorter the bursts, the less is lacking.
#include "record/coverage.h"

#include "base/str.h"

#include <math.h>

// Of a step, as a logarithm of likelihoods. Chance reaches it in under 1% of even spreads.
#define LEAST_EVIDENCE 7.0
// No burst counts for more than this many times its even share of what is due.
#define MOST_SHARES 4.0
// The share of bursts, as far as they are counted, that the long stretches before one place may
// end.
#define MOST_ENDED 0.05

enum {
	BENEFIT_OF_DOUBT = 20, // bursts of full length that are assumed before the first
	MAX_PLACES = 512       // bursts that end at any further one count as they are
};

// Each is about the bursts of one length, and about the first branch of those.
struct distance {
	double bursts, weight;
	double rate, density; // those two, smoothed
	double covered;	      // the weight of all bursts that held a branch this far from the end
	double counted;	      // for such branches
};

struct rk_approach {
	struct distance *distances; // [length]
};

static double log_likelihood(double bursts, uint32_t lengths)
{
	return bursts > 0 ? bursts * log(bursts / lengths) : 0;
}

// Sets the density for the lengths from `first` up to `end`. Returns whether it has a step.
static bool fit(struct distance *at, uint32_t first, uint32_t end)
{
	double all = 0, weight = 0, before = 0, best = LEAST_EVIDENCE;
	for (uint32_t i = first; i < end; i++) {
		all += at[i].bursts;
		weight += at[i].weight;
	}
	uint32_t step = 0;
	for (uint32_t i = first + 1; i < end; i++) {
		before += at[i - 1].bursts;
		if (at[i - 1].bursts == 0 || before * (end - first) <= all * (i - first))
			continue;
		double evidence = log_likelihood(before, i - first) +
				  log_likelihood(all - before, end - i) -
				  log_likelihood(all, end - first);
		if (evidence > best) {
			best = evidence;
			step = i;
		}
	}
	if (step) {
		fit(at, first, step);
		fit(at, step, end);
	}
	for (uint32_t i = first; !step && i < end; i++) {
		at[i].rate = all / (end - first);
		at[i].density = weight / (end - first);
	}
	return step;
}

static struct distance *find_distances(struct rk_arena *arena, struct rk_coverage *coverage,
				       uint64_t place, uint32_t full)
{
	uint32_t id = rk_map_get(&coverage->by_place, place);
	if (id == RK_NONE && coverage->approaches.len < MAX_PLACES) {
		id = rk_map_number(arena, &coverage->by_place, place);
		rk_push(arena, &coverage->approaches,
			(struct rk_approach){rk_arena_array(arena, struct distance, full)});
	}
	return id == RK_NONE ? NULL : coverage->approaches.data[id].distances;
}

// How many branches of a burst are counted.
static uint32_t find_reach(const struct rk_coverage *coverage, uint32_t full)
{
	double allowed = MOST_ENDED * (double)(coverage->bursts + BENEFIT_OF_DOUBT), reach = full;
	rk_each (approach, &coverage->approaches)
		if (approach->distances[full - 1].rate > 0)
			reach = fmin(reach, allowed / approach->distances[full - 1].rate);
	return (uint32_t)ceil(reach);
}

static double owed_at(const struct distance *at, uint32_t distance, double weight, uint32_t full,
		      uint32_t reach)
{
	// Bursts of full length bring some, to the branches within their reach.
	double brought =
		fmax((double)distance + reach - full, 0) * full / reach * at[full - 1].density;
	double due = full * at[distance].density - brought;
	return fmax(
		fmin(due - at[distance].counted, MOST_SHARES * due * weight / at[distance].covered),
		0);
}

void rk_coverage_weigh(struct rk_arena *arena, struct rk_coverage *coverage, uint64_t place,
		       uint32_t length, uint32_t full, uint64_t *weights)
{
	if (!length)
		return;
	struct distance *at =
		place && length < full ? find_distances(arena, coverage, place, full) : NULL;
	double weight = (double)weights[0];
	coverage->bursts++;
	if (at) {
		at[length].bursts++;
		at[length].weight += weight;
	}
	bool has_step = at && fit(at, 1, full);
	uint32_t reach = find_reach(coverage, full);
	for (uint32_t i = 0, distance = length; i < length; i++, distance--) {
		if (at)
			at[distance].covered += weight;
		weights[i] = (uint64_t)lround(has_step ? owed_at(at, distance, weight, full, reach)
					      : i < reach ? weight * full / reach
							  : 0);
		if (at)
			at[distance].counted += (double)weights[i];
	}
}
