#include "carry/counters/sites.h"

#include "formats/gcc/records.h"

uint64_t rk_site_runs(const struct rk_watched *site)
{
	uint64_t sum = 0;
	rk_each (seen, &site->seen)
		sum = rk_count_add(sum, seen->count);
	return RK_MAX(sum, site->total);
}

// Rounded down, so that the parts never come to more than the whole.
static uint64_t rescale(uint64_t part, uint64_t count, uint64_t before)
{
	return before ? (uint64_t)((unsigned __int128)part * count / before) : 0;
}

// These must add up to the count exactly. The rest goes to the counter that stands for values out
// of range, or for those that are no power of two.
static void fill_histogram(struct rk_arena *arena, struct rk_watched *site, uint64_t count)
{
	uint32_t width = rk_gcov_kinds[site->watch].width;
	while (site->seen.len < width)
		rk_push(arena, &site->seen, (struct rk_seen){site->seen.len, 0});
	uint64_t rest = count - rk_site_runs(site);
	site->seen.data[site->watch == RK_WATCH_INTERVAL ? width - 1 : 0].count += rest;
}

struct rk_watched rk_site_for(struct rk_arena *arena, enum rk_compiler compiler, uint32_t watch,
			      const struct rk_watched *like, uint64_t count)
{
	struct rk_watched site = {watch, .insn = RK_NONE};
	uint64_t before = like ? rk_site_runs(like) : 0;
	for (uint32_t k = 0; like && count && k < like->seen.len; k++) {
		struct rk_seen seen = like->seen.data[k];
		seen.count = rescale(seen.count, count, before);
		if (watch == RK_WATCH_AVERAGE)
			seen.value = rescale(seen.value, count, before);
		rk_push(arena, &site.seen, seen);
	}
	if (watch == RK_WATCH_INTERVAL || watch == RK_WATCH_POWER)
		fill_histogram(arena, &site, count);
	if (compiler == RK_COMPILER_GCC && rk_gcov_kinds[watch].has_pairs)
		site.total = count;
	rk_watched_normalize(&site);
	return site;
}

void rk_sites_check(enum rk_compiler compiler, const struct rk_note_function *function,
		    struct rk_counter_record *record)
{
	for (uint32_t s = 0; compiler == RK_COMPILER_GCC && s < function->num_sites; s++)
		if (function->sites[s].op == RK_NONE && function->sites[s].watch != RK_WATCH_ORDER)
			record->num_sites = 0;
}
