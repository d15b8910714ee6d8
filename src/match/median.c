#include "match/median.h"

#include "base/tuned.h"

static int compare_estimates(const void *left, const void *right)
{
	const struct rk_estimate *a = left, *b = right;
	return RK_COMPARE(a->count, b->count);
}

struct rk_estimate rk_median(struct rk_estimate *estimates, uint32_t count)
{
	bool sorted = true;
	float upward = 0;
	for (uint32_t i = 0; i < count; i++) {
		sorted &= !i || estimates[i - 1].count <= estimates[i].count;
		upward += estimates[i].floor;
	}
	if (!sorted)
		rk_sort(estimates, count, sizeof(*estimates), compare_estimates);
	// Passing an estimate turns its pull upward into a pull downward. A tie goes to the warmer.
	uint32_t at = 0;
	while (at + 1 < count && (upward -= estimates[at].floor + estimates[at].ceiling) >= 0)
		at++;
	struct rk_estimate median = {estimates[at].count, 0, 0};
	for (uint32_t i = 0; i < count; i++) {
		const struct rk_estimate *e = &estimates[i];
		median.floor += e->count * AGREEMENT >= median.count ? e->floor
								     : (float)-DISSENT * e->ceiling;
		median.ceiling += e->count <= median.count * AGREEMENT ? e->ceiling
								       : (float)-DISSENT * e->floor;
	}
	median.floor = RK_MAX(median.floor, 0);
	median.ceiling = RK_MAX(median.ceiling, 0);
	return median;
}
