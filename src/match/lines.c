// Lines pair in order of certainty: equal lines within each pair of files, then equal lines that
// moved to another file, and only then edited lines.
#include "match/lines.h"

#include "source/diff.h"

struct building {
	struct rk_line_map *map;
	const struct rk_match_options *options;
	uint32_t *order;       // old files, the longest first
	struct rk_diff *diffs; // [old file] with no texts if the file has no partner with one
};

static void pair_lines(struct rk_line_map *map, uint64_t old, uint64_t new)
{
	map->old.partners[rk_high(old)][rk_low(old) - 1] = new;
	map->new.partners[rk_high(new)][rk_low(new) - 1] = old;
}

static void adopt(struct building *b, uint32_t file)
{
	const struct rk_diff *diff = &b->diffs[file];
	for (uint32_t i = 0; i < diff->old->num_lines; i++)
		if (diff->to_new[i] != RK_NONE)
			pair_lines(b->map, rk_pair(file, i + 1),
				   rk_pair(b->map->new_file[file], diff->to_new[i] + 1));
}

static void pair_equal_lines(void *context, struct rk_worker *worker, uint32_t item)
{
	struct building *b = context;
	uint32_t file = b->order[item], partner = b->map->new_file[file];
	if (partner == RK_NONE || !b->map->new.partners[partner])
		return;
	b->diffs[file] = rk_diff_init(&worker->arena, &b->map->old.files[file].text,
				      &b->map->new.files[partner].text);
	rk_diff_in_order(&b->diffs[file]);
	if (!b->options->disabled[RK_STAGE_MOVED_LINES])
		rk_diff_moved(&b->diffs[file]);
	adopt(b, file);
}

// Blanks the lines that have a partner in another file, so that no edit is found for them.
static struct rk_text without_moved(struct rk_arena *arena, const struct rk_text *text,
				    const uint64_t *partners)
{
	struct rk_text rest = {text->num_lines, rk_arena_clone(arena, text->hash, text->num_lines),
			       text->lines};
	for (uint32_t i = 0; i < text->num_lines; i++)
		if (partners[i])
			rest.hash[i] = 0;
	return rest;
}

static void pair_edited_lines(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct building *b = context;
	uint32_t file = b->order[item];
	struct rk_diff diff = b->diffs[file];
	if (!diff.old)
		return;
	RK_SCRATCH scratch = {0};
	struct rk_text old = without_moved(&scratch, diff.old, b->map->old.partners[file]);
	struct rk_text new =
		without_moved(&scratch, diff.new, b->map->new.partners[b->map->new_file[file]]);
	diff.old = &old;
	diff.new = &new;
	rk_diff_edited(&diff, b->options->metric);
	adopt(b, file);
}

// The unpaired lines of all files as one text, and which line each is.
static struct rk_text gather_unpaired(struct rk_arena *arena, const struct rk_line_side *side,
				      uint64_t **lines)
{
	rk_ids hashes = {0};
	rk_keys keys = {0};
	for (uint32_t file = 0; file < side->num_files; file++) {
		const struct rk_text *text = &side->files[file].text;
		for (uint32_t i = 0; i < text->num_lines; i++) {
			if (text->hash[i] && !side->partners[file][i]) {
				rk_push(arena, &hashes, text->hash[i]);
				rk_push(arena, &keys, rk_pair(file, i + 1));
			}
		}
	}
	*lines = keys.data;
	return (struct rk_text){hashes.len, hashes.data, NULL};
}

static void pair_across_files(struct rk_line_map *map)
{
	RK_SCRATCH scratch = {0};
	uint64_t *old_lines, *new_lines;
	struct rk_text old = gather_unpaired(&scratch, &map->old, &old_lines),
		       new = gather_unpaired(&scratch, &map->new, &new_lines);
	struct rk_diff diff = rk_diff_init(&scratch, &old, &new);
	rk_diff_moved(&diff);
	for (uint32_t i = 0; i < old.num_lines; i++)
		if (diff.to_new[i] != RK_NONE)
			pair_lines(map, old_lines[i], new_lines[diff.to_new[i]]);
}

// The new file that has more than a third of this one's lines, by a majority vote among them.
static uint32_t find_heir(const struct rk_line_map *map, uint32_t file)
{
	uint32_t heir = RK_NONE, lead = 0, inherited = 0,
		 num_lines = map->old.files[file].text.num_lines;
	const uint64_t *partners = map->old.partners[file];
	for (uint32_t i = 0; i < num_lines; i++) {
		if (partners[i] && !lead)
			heir = rk_high(partners[i]);
		if (partners[i])
			lead = rk_high(partners[i]) == heir ? lead + 1 : lead - 1;
	}
	for (uint32_t i = 0; i < num_lines; i++)
		inherited += partners[i] && rk_high(partners[i]) == heir;
	return inherited > num_lines / 3 ? heir : RK_NONE;
}

static void allocate(struct rk_arena *arena, struct rk_line_side *side)
{
	side->partners = rk_arena_array(arena, uint64_t *, side->num_files);
	for (uint32_t file = 0; file < side->num_files; file++)
		if (side->files[file].text.num_lines)
			side->partners[file] =
				rk_arena_array(arena, uint64_t, side->files[file].text.num_lines);
}

// With text on one side alone, no line of a file would have a partner. So where either of two
// partners is not the file that was compiled, both are matched as if there were no sources.
static void drop_unusable_texts(struct rk_arena *arena, struct rk_line_map *map)
{
	struct rk_source_file *old = (struct rk_source_file *)rk_arena_clone(arena, map->old.files,
									     map->old.num_files),
			      *new = (struct rk_source_file *)rk_arena_clone(arena, map->new.files,
									     map->new.num_files);
	for (uint32_t file = 0; file < map->old.num_files; file++) {
		uint32_t partner = map->new_file[file];
		if (old[file].differs || (partner != RK_NONE && new[partner].differs))
			old[file].text = (struct rk_text){0};
		if (old[file].differs && partner != RK_NONE)
			new[partner].text = (struct rk_text){0};
	}
	map->old.files = old;
	map->new.files = new;
}

void rk_line_map_build(struct rk_line_map *map, struct rk_pool *pool,
		       const struct rk_match_options *options)
{
	RK_SCRATCH scratch = {0};
	drop_unusable_texts(&rk_pool_caller(pool)->arena, map);
	allocate(&rk_pool_caller(pool)->arena, &map->old);
	allocate(&rk_pool_caller(pool)->arena, &map->new);
	rk_keys sized = {0};
	for (uint32_t file = 0; file < map->old.num_files; file++)
		if (map->old.partners[file])
			rk_push(&scratch, &sized,
				rk_pair(map->old.files[file].text.num_lines, file));
	struct building b = {map, options, rk_largest_first(&scratch, &sized),
			     rk_arena_array(&scratch, struct rk_diff, map->old.num_files)};
	rk_pool_run(pool, "comparing sources", sized.len, pair_equal_lines, &b);
	if (!options->disabled[RK_STAGE_MOVED_LINES])
		pair_across_files(map);
	if (!options->disabled[RK_STAGE_EDITED_LINES])
		rk_pool_run(pool, "comparing edited lines", sized.len, pair_edited_lines, &b);
	for (uint32_t file = 0; file < map->old.num_files; file++)
		if (map->old.partners[file] && map->new_file[file] == RK_NONE)
			map->new_file[file] = find_heir(map, file);
}
