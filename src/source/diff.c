// The ordered step is a patience diff. In a range of both texts, lines that are equally frequent on
// both sides and as rare as any are paired by rank; the longest run of those pairs that rises on
// both sides becomes the anchors; and the ranges between anchors are taken in turn. Depth is
// bounded, so the cost is n log n whatever the texts hold.
#include "source/diff.h"

#include "base/tuned.h"

enum {
	MAX_DEPTH = 24,
	LOOKAHEAD = 16, // lines; the map of a long file does not fit in the cache
};

struct range {
	uint32_t old, old_end, new, new_end;
};

struct rk_diff rk_diff_init(struct rk_arena *arena, const struct rk_text *old,
			    const struct rk_text *new)
{
	return (struct rk_diff){old, new, rk_arena_ids(arena, old->num_lines),
				rk_arena_ids(arena, new->num_lines)};
}

static void pair_lines(struct rk_diff *diff, uint32_t old, uint32_t new)
{
	diff->to_new[old] = new;
	diff->to_old[new] = old;
}

static bool pair_if_equal(struct rk_diff *diff, uint32_t old, uint32_t new)
{
	if (old >= diff->old->num_lines || new >= diff->new->num_lines ||
	    diff->to_new[old] != RK_NONE || diff->to_old[new] != RK_NONE ||
	    diff->old->hash[old] != diff->new->hash[new])
		return false;
	pair_lines(diff, old, new);
	return true;
}

struct tally {
	uint32_t in_old, in_new;
	uint32_t first_new; // of a chain through the range's equal new lines
};

// Pairs of equal unpaired lines, by old line: the rarest that the range has, up to `most` of a
// kind.
static rk_keys rarest_pairs(struct rk_arena *arena, const struct rk_diff *diff, struct range r,
			    uint32_t most)
{
	uint32_t num_old = r.old_end - r.old, num_open = 0, rarest = most;
	for (uint32_t i = r.old; i < r.old_end; i++)
		num_open += diff->old->hash[i] && diff->to_new[i] == RK_NONE;
	if (!num_open)
		return (rk_keys){0};
	struct rk_map kinds = {0};
	rk_map_reserve(arena, &kinds, num_open);
	struct tally *tally = rk_arena_array(arena, struct tally, num_open);
	uint32_t *kind_of = rk_arena_ids(arena, num_old),
		 *chain = rk_arena_ids(arena, r.new_end - r.new);
	for (uint32_t i = r.old; i < r.old_end; i++) {
		if (i + LOOKAHEAD < r.old_end)
			rk_map_prefetch(&kinds, diff->old->hash[i + LOOKAHEAD]);
		if (diff->old->hash[i] && diff->to_new[i] == RK_NONE) {
			kind_of[i - r.old] = rk_map_number(arena, &kinds, diff->old->hash[i]);
			tally[kind_of[i - r.old]].in_old++;
		}
	}
	for (uint32_t j = r.new_end; j-- > r.new;) {
		if (j >= LOOKAHEAD)
			rk_map_prefetch(&kinds, diff->new->hash[j - LOOKAHEAD]);
		uint32_t kind = diff->to_old[j] == RK_NONE ? rk_map_get(&kinds, diff->new->hash[j])
							   : RK_NONE;
		if (kind != RK_NONE) {
			chain[j - r.new] = tally[kind].first_new;
			tally[kind].first_new = j;
			tally[kind].in_new++;
		}
	}
	for (uint32_t kind = 0; kind < kinds.len; kind++)
		if (tally[kind].in_new)
			rarest = RK_MIN(rarest, RK_MAX(tally[kind].in_old, tally[kind].in_new));
	rk_keys pairs = {0};
	rk_vec_reserve(arena, &pairs, num_open);
	for (uint32_t i = 0; i < num_old; i++) {
		struct tally *t = kind_of[i] == RK_NONE ? NULL : &tally[kind_of[i]];
		if (t && t->in_new && RK_MAX(t->in_old, t->in_new) <= rarest) {
			rk_push(arena, &pairs, rk_pair(r.old + i, t->first_new));
			t->first_new = chain[t->first_new - r.new];
			t->in_new--;
		}
	}
	return pairs;
}

// Keeps the longest subsequence of `pairs` whose new lines rise.
static void keep_rising(struct rk_arena *arena, rk_keys *pairs)
{
	uint64_t *tails = rk_arena_array(arena, uint64_t, pairs->len); // new line, pair
	uint32_t *before = rk_arena_ids(arena, pairs->len), length = 0;
	for (uint32_t p = 0; p < pairs->len; p++) {
		uint64_t key = rk_pair(rk_low(pairs->data[p]), p);
		uint32_t at = length && tails[length - 1] < key
				      ? length
				      : rk_keys_lower_bound(tails, length, key);
		before[p] = at ? rk_low(tails[at - 1]) : RK_NONE;
		tails[at] = key;
		length += at == length;
	}
	uint32_t p = length ? rk_low(tails[length - 1]) : RK_NONE;
	for (uint32_t at = length; at--; p = before[p])
		tails[at] = pairs->data[p];
	*pairs = (rk_keys){tails, length, pairs->len};
}

static void diff_range(struct rk_diff *diff, struct range r, unsigned depth)
{
	while (r.old < r.old_end && r.new < r.new_end &&pair_if_equal(diff, r.old, r.new)) {
		r.old++;
		r.new ++;
	}
	while (r.old < r.old_end &&
	       r.new < r.new_end &&pair_if_equal(diff, r.old_end - 1, r.new_end - 1)) {
		r.old_end--;
		r.new_end--;
	}
	if (r.old == r.old_end || r.new == r.new_end || depth == MAX_DEPTH)
		return;
	RK_SCRATCH scratch = {0};
	rk_keys anchors = rarest_pairs(&scratch, diff, r, UINT32_MAX);
	if (!anchors.len)
		return;
	keep_rising(&scratch, &anchors);
	rk_each (anchor, &anchors) {
		pair_lines(diff, rk_high(*anchor), rk_low(*anchor));
		diff_range(diff, (struct range){r.old, rk_high(*anchor), r.new, rk_low(*anchor)},
			   depth + 1);
		r.old = rk_high(*anchor) + 1;
		r.new = rk_low(*anchor) + 1;
	}
	diff_range(diff, r, depth + 1);
}

static struct range whole(const struct rk_diff *diff)
{
	return (struct range){0, diff->old->num_lines, 0, diff->new->num_lines};
}

void rk_diff_in_order(struct rk_diff *diff)
{
	diff_range(diff, whole(diff), 0);
}

void rk_diff_moved(struct rk_diff *diff)
{
	RK_SCRATCH scratch = {0};
	rk_keys unique = rarest_pairs(&scratch, diff, whole(diff), 1);
	rk_each (pair, &unique)
		pair_lines(diff, rk_high(*pair), rk_low(*pair));
	rk_each (pair, &unique) {
		uint32_t old = rk_high(*pair), new = rk_low(*pair);
		for (uint32_t k = 1; pair_if_equal(diff, old + k, new + k);)
			k++;
		for (uint32_t k = 1; pair_if_equal(diff, old - k, new - k);)
			k++;
	}
}

struct edited {
	uint32_t index;
	struct rk_str text;
};

typedef RK_VEC(struct edited) edited_lines;

static edited_lines unpaired_lines(struct rk_arena *arena, const struct rk_text *text,
				   const uint32_t *partner, uint32_t start, uint32_t end)
{
	edited_lines lines = {0};
	for (uint32_t i = start; i < end; i++) {
		if (partner[i] != RK_NONE || !text->hash[i] || !text->lines[i].len)
			continue;
		size_t size = RK_MIN(text->lines[i].len, COMPARED_BYTES);
		char *buffer = rk_arena_array(arena, char, size);
		rk_push(arena, &lines,
			(struct edited){i, rk_text_squeeze(text->lines[i], buffer, size)});
	}
	return lines;
}

static double likeness(enum rk_metric metric, struct rk_str a, struct rk_str b)
{
	if ((double)RK_MIN(a.len, b.len) <= LEAST_SIMILARITY * (double)RK_MAX(a.len, b.len))
		return 0;
	return rk_similarity(metric, a, b);
}

// A pair of similar lines, and the best chain of earlier pairs that leads to it.
struct link {
	uint32_t old, new, before;
	double total;
};

// Finds the chain of similar lines, rising on both sides, with the most similarity above the
// threshold. A Fenwick tree over new lines holds the best chain that ends before each.
static void pair_hunk(struct rk_diff *diff, struct range r, enum rk_metric metric)
{
	RK_SCRATCH scratch = {0};
	edited_lines old = unpaired_lines(&scratch, diff->old, diff->to_new, r.old, r.old_end);
	if (!old.len)
		return;
	edited_lines new = unpaired_lines(&scratch, diff->new, diff->to_old, r.new, r.new_end);
	RK_VEC(struct link) links = {0};
	rk_push(&scratch, &links, (struct link){0});
	uint32_t *best_before = rk_arena_array(&scratch, uint32_t, new.len + 1), best = 0;
	rk_each (line, &old) {
		uint32_t center =
			(uint32_t)((uint64_t)(line->index - r.old) * new.len / (r.old_end - r.old));
		uint32_t low = center > EDIT_BAND ? center - EDIT_BAND : 0;
		for (uint32_t j = RK_MIN(new.len, center + EDIT_BAND); j-- > low;) {
			double gain =
				likeness(metric, line->text, new.data[j].text) - LEAST_SIMILARITY;
			if (gain <= 0)
				continue;
			uint32_t before = 0;
			for (uint32_t k = j; k; k &= k - 1)
				if (links.data[best_before[k]].total > links.data[before].total)
					before = best_before[k];
			double total = links.data[before].total + gain;
			rk_push(&scratch, &links,
				(struct link){line->index, new.data[j].index, before, total});
			for (uint32_t k = j + 1; k <= new.len; k += k & -k)
				if (total > links.data[best_before[k]].total)
					best_before[k] = links.len - 1;
			if (total > links.data[best].total)
				best = links.len - 1;
		}
	}
	for (; best; best = links.data[best].before)
		pair_lines(diff, links.data[best].old, links.data[best].new);
}

// A hunk is a run of unpaired old lines. Its new side is the run of unpaired lines that follows the
// partner of the line above, or else the one that leads to the partner of the line below.
void rk_diff_edited(struct rk_diff *diff, enum rk_metric metric)
{
	uint32_t num_old = diff->old->num_lines, num_new = diff->new->num_lines;
	for (uint32_t start = 0, end = 0; start < num_old; start = ++end) {
		while (end < num_old && diff->to_new[end] == RK_NONE)
			end++;
		if (start == end)
			continue;
		uint32_t above = start ? diff->to_new[start - 1] + 1 : 0, after = above;
		uint32_t below = end < num_old ? diff->to_new[end] : num_new, before = below;
		while (after < num_new && diff->to_old[after] == RK_NONE)
			after++;
		while (before && diff->to_old[before - 1] == RK_NONE)
			before--;
		pair_hunk(diff, (struct range){start, end, above, after}, metric);
		if (before != above)
			pair_hunk(diff, (struct range){start, end, before, below}, metric);
	}
}
