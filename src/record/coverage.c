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
// lengths leave no doubt. With no step, the code before the place is longer than a burst, and the
// bursts count as they are.
#include "record/coverage.h"

#include "base/str.h"

#include <math.h>

// Of a step, as a logarithm of likelihoods. Chance reaches it in under 1% of even spreads.
#define LEAST_EVIDENCE 7.0
// No burst counts for more than this many times its even share of what is due.
#define MOST_SHARES 4.0

enum {
	MAX_PLACES = 512 // bursts that end at any further one count as they are
};

// Each is about the bursts of one length, and about the first branch of those.
struct distance {
	double bursts, weight;
	double density; // `weight`, smoothed
	double covered; // the weight of all bursts that held a branch this far from the end
	double counted; // for such branches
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
	for (uint32_t i = first; !step && i < end; i++)
		at[i].density = weight / (end - first);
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

void rk_coverage_weigh(struct rk_arena *arena, struct rk_coverage *coverage, uint64_t place,
		       uint32_t length, uint32_t full, uint64_t *weights)
{
	struct distance *at = place && length ? find_distances(arena, coverage, place, full) : NULL;
	if (!at)
		return;
	double weight = (double)weights[0];
	at[length].bursts++;
	at[length].weight += weight;
	bool has_step = fit(at, 1, full);
	for (uint32_t i = 0; i < length; i++) {
		uint32_t distance = length - i;
		struct distance *here = &at[distance];
		here->covered += weight;
		// Bursts of full length bring the second part.
		double due = full * here->density - distance * at[full - 1].density;
		double owed = fmin(due - here->counted, MOST_SHARES * due * weight / here->covered);
		if (has_step)
			weights[i] = (uint64_t)lround(fmax(owed, 0));
		here->counted += (double)weights[i];
	}
}
