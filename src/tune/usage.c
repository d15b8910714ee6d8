#include "tune/usage.h"

#include "binary/name.h"

enum {
	MOST_LINES = 1 << 22 // since `#line` may give any number
};

// What stands on the lines of one source file.
struct line_index {
	struct rk_loop_file *file; // NULL if it is none of those that were read
	uint32_t shared;	   // names at the end of its path and the profile's
	uint32_t num_lines;
	uint32_t *loop, *function; // [line] the innermost, or RK_NONE
	uint32_t *outer;	   // [loop] the one around it, or RK_NONE
};

static void fill(uint32_t *lines, uint32_t num_lines, struct rk_line_span span, uint32_t value)
{
	for (uint32_t line = span.first; line <= span.last && line < num_lines; line++)
		lines[line] = value;
}

static void index_lines(struct rk_arena *arena, struct line_index *index)
{
	const struct rk_loop_file *file = index->file;
	rk_each (function, &file->functions)
		index->num_lines = RK_MAX(index->num_lines, function->span.last + 1);
	index->num_lines = RK_MIN(index->num_lines, MOST_LINES);
	index->loop = rk_arena_ids(arena, index->num_lines);
	index->function = rk_arena_ids(arena, index->num_lines);
	index->outer = rk_arena_ids(arena, file->loops.len);
	for (uint32_t i = 0; i < file->functions.len; i++)
		fill(index->function, index->num_lines, file->functions.data[i].span, i);
	for (uint32_t i = 0; i < file->loops.len; i++) {
		const struct rk_loop *loop = &file->loops.data[i];
		fill(index->loop, index->num_lines, loop->span, i);
		for (uint32_t inner = i + 1; inner < loop->end; inner = file->loops.data[inner].end)
			index->outer[inner] = i;
	}
}

// One for each of the profile's files.
static struct line_index *index_files(struct rk_arena *arena, const struct rk_heat *heat,
				      rk_loop_files *files)
{
	struct line_index *all = rk_arena_array(arena, struct line_index, heat->files.len);
	rk_each (file, files) {
		const struct rk_file_heat *known =
			file->functions.len ? rk_heat_find(heat, file->path) : NULL;
		uint32_t shared = known ? rk_paths_shared_end(known->path, file->path) : 0;
		if (known && shared > all[known - heat->files.data].shared)
			all[known - heat->files.data] = (struct line_index){file, .shared = shared};
	}
	for (uint32_t i = 0; i < heat->files.len; i++)
		if (all[i].file)
			index_lines(arena, &all[i]);
	return all;
}

// The sources' view of one spot.
struct site {
	RK_VEC(struct rk_usage *) loops;	   // around it, the innermost first
	RK_VEC(struct rk_loop_function *) inlined; // the functions that it came through
	struct rk_loop_function *host;		   // NULL if that is not in the sources
	struct rk_loop_file *file;		   // of the innermost loop
	uint32_t loop;
};

static void add_loop(struct rk_arena *arena, struct site *site, struct rk_usage *usage)
{
	rk_each (known, &site->loops)
		if (*known == usage)
			return;
	rk_push(arena, &site->loops, usage);
}

static struct site locate(struct rk_arena *arena, const struct line_index *all,
			  const struct rk_hot_spot *spot)
{
	struct site site = {0};
	rk_each (place, &spot->lines) {
		const struct line_index *index = &all[rk_high(*place)];
		uint32_t line = rk_low(*place);
		if (line >= index->num_lines)
			continue;
		for (uint32_t l = index->loop[line]; l != RK_NONE; l = index->outer[l]) {
			if (!site.file)
				site.file = index->file, site.loop = l;
			add_loop(arena, &site, &index->file->loops.data[l].usage);
		}
		if (index->function[line] == RK_NONE)
			continue;
		struct rk_loop_function *function =
			&index->file->functions.data[index->function[line]];
		// The lines of a lambda lie in another function than the one that it is.
		if (place == rk_last(&spot->lines) &&
		    rk_name_key_of_source(function->name) == spot->host)
			site.host = function;
		else
			rk_push(arena, &site.inlined, function);
	}
	return site;
}

static void add_host(struct rk_arena *arena, struct rk_usage *usage, const struct site *site,
		     const struct rk_hot_spot *spot)
{
	rk_each (host, &usage->hosts)
		if (host->key == spot->host && host->function == site->host) {
			host->percent += spot->percent;
			return;
		}
	rk_push(arena, &usage->hosts, (struct rk_host){spot->host, spot->percent, site->host});
}

static void add_weight(struct rk_arena *arena, struct rk_usage *usage, const struct site *site,
		       const struct rk_hot_spot *spot)
{
	usage->percent += spot->percent;
	usage->looped += spot->looped;
	add_host(arena, usage, site, spot);
}

static void add_behaviour(struct rk_usage *usage, const struct rk_hot_spot *spot)
{
	usage->rounds += spot->rounds;
	usage->entries += spot->entries;
	usage->tests += spot->tests;
	usage->rare += spot->rare;
}

static void add_to_host(struct rk_arena *arena, const struct site *site,
			const struct rk_hot_spot *spot)
{
	struct rk_loop_function *host = site->host;
	add_weight(arena, &host->usage, site, spot);
	add_behaviour(&host->usage, spot);
	const struct rk_loop *loop = site->file ? &site->file->loops.data[site->loop] : NULL;
	if (loop && (!host->hottest || loop->usage.own > host->hottest->usage.own))
		host->hottest = loop;
}

void rk_usage_find(struct rk_arena *arena, const struct rk_heat *heat, rk_loop_files *files)
{
	RK_SCRATCH scratch = {0};
	const struct line_index *all = index_files(&scratch, heat, files);
	rk_each (spot, &heat->spots) {
		struct site site = locate(&scratch, all, spot);
		rk_each (usage, &site.loops)
			add_weight(arena, *usage, &site, spot);
		if (site.loops.len) {
			site.loops.data[0]->own += spot->percent;
			add_behaviour(site.loops.data[0], spot);
		}
		rk_each (function, &site.inlined)
			add_host(arena, &(*function)->usage, &site, spot);
		if (site.host)
			add_to_host(arena, &site, spot);
	}
}

struct rk_loop_coverage rk_usage_coverage(const struct rk_heat *heat, rk_loop_files *files)
{
	RK_SCRATCH scratch = {0};
	const struct line_index *all = index_files(&scratch, heat, files);
	struct rk_loop_coverage coverage = {0};
	rk_each (spot, &heat->spots) {
		struct site site = locate(&scratch, all, spot);
		coverage.looped += spot->looped;
		if (site.loops.len && site.loops.data[0]->has_options_to_try)
			coverage.by_loop += spot->looped;
		else if (site.host && site.host->usage.has_options_to_try)
			coverage.by_function += spot->looped;
	}
	return coverage;
}
