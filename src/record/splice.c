// A burst cannot run through a system call, so the code behind one would be held only by the few
// bursts that start in it. But a timer also finds threads on their way back from the kernel, and a
// burst from there shows what follows that call. It is kept as the site's sequel:
//
//	a sample	parse ... reply, write		300 branches
//	write's sequel	poll				 40
//	poll's sequel	read				 30
//	read's sequel	parse ...			654 of its 1,024
//
// Together they count as one burst. Each use asks for a fresh sequel. A slow instruction that is
// not modelled gets sequels too, since many samples fall right behind it. What still ends early is
// left to coverage.c.
#include "record/splice.h"

enum {
	LINE_COST = 30,	    // of the first touch of a line of data, in instructions
	WEIGHT_SCALE = 128, // gives a usual burst a weight near 10
	MOST_USES = 32,	    // samples that one sequel may continue, since it may not be typical
	LOOKAHEAD = 16,	    // branches
	MAX_SITES = 1024,
	SPARE_PARTS = 64, // that hold no branch
};

struct rk_sequel {
	uint64_t stop;		// of the bursts that it continues
	struct rk_burst *burst; // NULL until there is one
	uint64_t number;	// of that burst
	uint64_t last_user;
	uint32_t uses;
};

// The first `length` branches of a burst.
struct part {
	const struct rk_burst *burst;
	uint64_t number;
	uint32_t length;
};

typedef RK_VEC(struct part) part_list;

static void keep_as_sequel(struct rk_splicer *s, const struct rk_burst *burst)
{
	uint32_t id = rk_map_get(&s->by_site, burst->start_site);
	struct rk_sequel *sequel = id == RK_NONE ? NULL : &s->sequels.data[id];
	if (!sequel || burst->start - sequel->stop >= RK_STOP_CODE_BYTES)
		return;
	if (!sequel->burst)
		sequel->burst = (struct rk_burst *)rk_arena_array(
			s->tally->arena, uint64_t, rk_burst_size(s->full) / sizeof(uint64_t));
	memcpy(sequel->burst, burst, rk_burst_size(burst->length));
	sequel->number = s->bursts;
	sequel->uses = 0;
}

// Returns NULL if there is none to use.
static const struct rk_sequel *take_sequel(struct rk_splicer *s, const struct rk_burst *burst)
{
	uint64_t site = burst->stop_site;
	uint32_t id = rk_map_get(&s->by_site, site);
	if (!site || !burst->stop || (id == RK_NONE && s->sequels.len == MAX_SITES))
		return NULL;
	if (id == RK_NONE) {
		id = rk_map_number(s->tally->arena, &s->by_site, site);
		rk_push(s->tally->arena, &s->sequels, (struct rk_sequel){.stop = burst->stop});
	}
	s->wanted[site % RK_CHANNEL_WANTED] = site;
	struct rk_sequel *sequel = &s->sequels.data[id];
	sequel->uses += sequel->last_user != s->bursts;
	sequel->last_user = s->bursts;
	return sequel->burst && sequel->stop == burst->stop && sequel->uses <= MOST_USES ? sequel
											 : NULL;
}

// Returns the length of all the parts.
static uint32_t find_parts(struct rk_arena *arena, struct rk_splicer *s,
			   const struct rk_burst *burst, part_list *out)
{
	rk_push(arena, out, (struct part){burst, s->bursts, burst->length});
	uint32_t length = burst->length;
	const struct rk_sequel *sequel;
	while (length < s->full && out->len < s->full + SPARE_PARTS &&
	       (sequel = take_sequel(s, burst))) {
		burst = sequel->burst;
		uint32_t more = RK_MIN(burst->length, s->full - length);
		rk_push(arena, out, (struct part){burst, sequel->number, more});
		length += more;
	}
	return length;
}

// Samples fall by time, and a profile counts branches. So a burst weighs as many branches as its
// code takes in a unit of time: less if they are far apart, or wait for memory.
static uint64_t weight_of(const part_list *parts, uint32_t length)
{
	uint64_t cost = 1;
	rk_each (part, parts) {
		uint64_t whole =
			part->burst->instructions + LINE_COST * (uint64_t)part->burst->lines;
		cost += whole * (part->length + 1) / (part->burst->length + 1);
	}
	return RK_MAX((WEIGHT_SCALE * (uint64_t)length + cost / 2) / cost, 1);
}

// `first_weight` is for the straight run before the first branch.
static void count_part(struct rk_tally *tally, const struct part *part, uint64_t first_weight,
		       const uint64_t *weights)
{
	const struct rk_burst *burst = part->burst;
	for (uint32_t i = 0; i <= part->length; i++) {
		const struct rk_taken *later =
			burst->branches + RK_MIN(i + LOOKAHEAD, part->length);
		if (later + 1 < burst->branches + part->length)
			rk_tally_expect(tally, later->from, later->to, later[1].from);
		struct rk_taken taken =
			i ? burst->branches[i - 1] : (struct rk_taken){0, burst->start};
		uint64_t end = i < burst->length ? burst->branches[i].from : burst->stop;
		uint64_t weight = i ? weights[i - 1] : first_weight;
		if (weight)
			rk_tally_trace(tally, taken.from, taken.to, end, weight, part->number);
	}
}

void rk_splicer_add(struct rk_splicer *s, const struct rk_burst *burst)
{
	s->bursts++;
	keep_as_sequel(s, burst);
	if (!burst->is_sample)
		return;
	RK_SCRATCH scratch = {0};
	part_list parts = {0};
	uint32_t length = find_parts(&scratch, s, burst, &parts);
	const struct rk_burst *last = parts.data[parts.len - 1].burst;
	// A burst that was cut short for its cost stands for the full one.
	bool was_cut = length && length < s->full && last->ending == RK_END_BUDGET;
	uint64_t weight = weight_of(&parts, was_cut ? s->full : length) * burst->thinning;
	uint64_t *weights = rk_arena_array(&scratch, uint64_t, length + 1);
	for (uint32_t i = 0; i <= length; i++)
		weights[i] = weight;
	if (!was_cut)
		rk_coverage_weigh(s->tally->arena, &s->coverage, last->stop, length, s->full,
				  weights);
	s->tally->continued += parts.len > 1;
	rk_each (part, &parts) {
		count_part(s->tally, part, weight, weights);
		weights += part->length;
		weight = part->length ? weights[-1] : weight;
	}
}
