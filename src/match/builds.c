#include "match/builds.h"

#include "match/callees.h"
#include "match/files.h"
#include "match/functions.h"
#include "match/links.h"
#include "match/pairing.h"
#include "model/source_check.h"

static struct rk_error *load_partners(struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	rk_ids partners = {0};
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		if (match->old->functions[f].body)
			rk_push(&scratch, &partners, match->new_function[f]);
	return rk_program_load(match->new, partners.data, partners.len);
}

static struct rk_error *list_newcomers(struct rk_arena *arena, struct rk_match *match,
				       struct rk_newcomers *out)
{
	*out = (struct rk_newcomers){0};
	for (uint32_t f = 0; f < rk_num_functions(match->new); f++)
		if (match->old_function[f] == RK_NONE && rk_program_has_body(match->new, f))
			rk_push(arena, &out->functions, f);
	out->declared = rk_arena_array(arena, struct rk_position, out->functions.len);
	return rk_program_declarations(match->new, out->functions.data, out->functions.len,
				       out->declared);
}

// The new files that profiled lines can have gone to.
static bool *choose_files(struct rk_arena *arena, const struct rk_match *match,
			  const struct rk_newcomers *newcomers)
{
	bool *wanted = rk_arena_array(arena, bool, match->lines.new.num_files);
	for (uint32_t file = 0; file < match->old->num_files; file++)
		if (match->old->files[file].text.num_lines &&
		    match->lines.new_file[file] != RK_NONE)
			wanted[match->lines.new_file[file]] = true;
	for (uint32_t k = 0; k < newcomers->functions.len; k++)
		if (newcomers->declared[k].file != RK_NONE)
			wanted[newcomers->declared[k].file] = true;
	for (uint32_t f = 0; f < rk_num_functions(match->new); f++) {
		const struct rk_body *body = match->new->bodies[f];
		for (uint32_t s = 0; body && s < body->num_scopes; s++) {
			const struct rk_position *position = &body->scopes[s].declared;
			const uint32_t *insns = &body->in_scope.item[body->in_scope.first[s]];
			if (position->file == RK_NONE && rk_group_size(&body->in_scope, s))
				position = &body->insns[*insns].position;
			if (position->file != RK_NONE)
				wanted[position->file] = true;
		}
	}
	return wanted;
}

static struct rk_error *match_sources(struct rk_match *match, const struct rk_tree *sources,
				      const struct rk_newcomers *newcomers)
{
	RK_SCRATCH scratch = {0};
	const struct rk_strings *paths = match->new->files;
	struct rk_source_file *files =
		rk_arena_array(rk_match_arena(match), struct rk_source_file, paths->text.len);
	for (uint32_t file = 0; file < paths->text.len; file++)
		files[file].path = paths->text.data[file];
	struct rk_line_map *map = &match->lines;
	map->old = (struct rk_line_side){match->old->num_files, match->old->files, NULL};
	map->new = (struct rk_line_side){paths->text.len, files, NULL};
	map->new_file = rk_match_files(rk_match_arena(match), match->options.metric, map->old.files,
				       map->old.num_files, files, paths->text.len);
	RK_TRY(rk_tree_read(sources, match->new->pool, files,
			    choose_files(&scratch, match, newcomers), paths->text.len));
	rk_sources_check(match->new, files);
	rk_line_map_build(map, match->new->pool, &match->options);
	return NULL;
}

// Calls that another module had inlined, and that are functions of this one now.
static void propose_arrivals(struct rk_match *match)
{
	for (uint32_t f = 0; f < match->old->num_functions; f++) {
		const struct rk_old_function *old = &match->old->functions[f];
		const uint32_t *heirs = old->journey ? old->journey->heirs : NULL;
		for (uint32_t s = 0; heirs && s < old->body->num_scopes; s++)
			if (heirs[s] != RK_NONE)
				rk_links_propose(match, &(struct rk_link_ends){f, s, heirs[s], 0},
						 RK_LINK_HEIR);
	}
}

// Partners whose code is not alike are none. A function without one may still have found a place.
static void settle_methods(struct rk_match *match)
{
	rk_each (link, &match->links) {
		if (link->kind == RK_LINK_PARTNERS && !link->accepted)
			match->method[link->ends.old_function] = RK_UNMATCHED;
	}
	rk_each (link, &match->links) {
		uint32_t old = link->ends.old_function;
		if (link->scale <= 0 || link->ends.old_scope || match->method[old] < RK_BY_INLINING)
			continue;
		bool whole = !link->ends.new_scope && link->kind != RK_LINK_MOVED_CODE;
		match->method[old] = whole ? RK_BY_CALLER : RK_BY_INLINING;
		if (whole)
			match->new_function[old] = link->ends.new_function;
	}
}

struct rk_error *rk_match_builds(const struct rk_snapshot *old, struct rk_program *new,
				 const struct rk_tree *new_sources,
				 const struct rk_match_options *options, struct rk_match *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_match){.old = old, .new = new, .options = *options};
	struct rk_arena *arena = rk_match_arena(out);
	out->new_function = rk_arena_ids(arena, old->num_functions);
	out->old_function = rk_arena_ids(arena, rk_num_functions(new));
	out->first_link = rk_arena_ids(arena, rk_num_functions(new));
	out->method = memset(rk_arena_array(arena, uint8_t, old->num_functions), RK_UNMATCHED,
			     old->num_functions);

	struct rk_newcomers newcomers;
	rk_match_names(out);
	RK_TRY(load_partners(out));
	RK_TRY(list_newcomers(&scratch, out, &newcomers));
	RK_TRY(match_sources(out, new_sources, &newcomers));
	bool renumbered = false;
	if (!options->disabled[RK_STAGE_RENAMES])
		RK_TRY(rk_match_ordinals(out, &renumbered));
	if (renumbered)
		RK_TRY(list_newcomers(&scratch, out, &newcomers));
	RK_TRY(rk_match_renamed(out, &newcomers));
	for (uint32_t f = 0; f < old->num_functions; f++)
		if (old->functions[f].body && out->new_function[f] != RK_NONE)
			rk_links_propose(out, &(struct rk_link_ends){f, 0, out->new_function[f], 0},
					 RK_LINK_PARTNERS);
	propose_arrivals(out);
	rk_links_unfold(out);
	rk_links_index_exemplars(out);
	RK_TRY(rk_links_explore(out, 0));
	rk_links_scale(out);
	if (!options->disabled[RK_STAGE_INLINING]) {
		RK_TRY(rk_links_rehome(out, &newcomers));
		rk_links_scale(out);
		RK_TRY(rk_links_find_pieces(out, &newcomers));
		rk_links_scale(out);
	}
	settle_methods(out);
	return NULL;
}

struct rk_error *rk_match_adopt(struct rk_match *match, const uint32_t *functions, uint32_t count)
{
	RK_TRY(rk_program_load(match->new, functions, count));
	uint32_t first = match->links.len;
	for (uint32_t i = 0; i < count && !match->options.disabled[RK_STAGE_INLINING]; i++) {
		const struct rk_body *body = match->new->bodies[functions[i]];
		struct rk_lead lead;
		// A function that is new may still inline old ones.
		for (uint32_t s = 0; body && s < body->num_scopes;) {
			bool found = rk_find_exemplar(match, functions[i], s, &lead);
			if (found)
				rk_links_propose(match, &lead.ends, lead.kind);
			s = found && lead.kind == RK_LINK_SAME_CALLEE ? body->scopes[s].end : s + 1;
		}
	}
	return rk_links_explore(match, first);
}
