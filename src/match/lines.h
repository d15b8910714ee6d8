// Which line of the new sources each line of the old ones became. A line is a key of file and line
// number, as from rk_position_line, and 0 is no line.
#pragma once

#include "match/options.h"
#include "source/tree.h"

struct rk_line_side {
	uint32_t num_files;
	const struct rk_source_file *files;
	uint64_t **partners; // [file][line - 1]; NULL for a file without text
};

struct rk_line_map {
	struct rk_line_side old, new;
	uint32_t *new_file; // [old file] or RK_NONE
};

// The caller sets the files of both sides, and `new_file` from their paths. A file whose lines
// mostly went to one other file gets that as its partner. The map lives in the pool.
void rk_line_map_build(struct rk_line_map *map, struct rk_pool *pool,
		       const struct rk_match_options *options);

static inline bool rk_line_has_text(const struct rk_line_side *side, uint64_t line)
{
	return line && side->partners[rk_high(line)];
}

// The partner of a line of `side`.
static inline uint64_t rk_line_partner(const struct rk_line_side *side, uint64_t line)
{
	if (!rk_line_has_text(side, line) ||
	    rk_low(line) > side->files[rk_high(line)].text.num_lines)
		return 0;
	return side->partners[rk_high(line)][rk_low(line) - 1];
}

static inline struct rk_str rk_line_text(const struct rk_line_side *side, uint64_t line)
{
	return line ? rk_text_line(&side->files[rk_high(line)].text, rk_low(line)) : rk_str("");
}

static inline uint32_t rk_line_hash(const struct rk_line_side *side, uint64_t line)
{
	return line ? rk_text_hash(&side->files[rk_high(line)].text, rk_low(line)) : 0;
}

// Whether an old line and a new one read the same.
static inline bool rk_lines_equal(const struct rk_line_map *map, uint64_t old, uint64_t new)
{
	return rk_line_hash(&map->old, old) == rk_line_hash(&map->new, new);
}
