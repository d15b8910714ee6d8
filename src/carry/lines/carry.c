// Each instance is copied under its new name and site, and then each of its lines. What does not
// stay in place is still put to use: a callee whose call is gone becomes a function of its own, and
// a line that went to another function goes to that one's instance.
#include "carry/lines/carry.h"

#include "binary/name.h"
#include "binary/program.h"
#include "carry/lines/packed.h"
#include "carry/lines/steps.h"

#include <inttypes.h>
#include <math.h>

enum {
	MAX_NAMESAKES = 64, // compared with each instance
};

struct copying {
	struct rk_arena *arena, *scratch;
	const struct rk_line_profile *old;
	struct rk_line_profile *new;
	struct rk_lines_order order;
	struct rk_moves moves;
	uint32_t *function;  // [old instance] in the old catalog, or RK_NONE
	uint32_t *copy;	     // [old instance] or RK_NONE
	bool *unmoved;	     // [old instance]
	uint32_t *offset;    // [old line] in the copy of its instance, or RK_NONE
	bool *kept, *as_is;  // [old line]
	struct rk_map parts; // by old instance and new line, an index into `highest`
	rk_keys highest;
	rk_offset_counts reflowed; // new lines that got parts of the current instance's lines
	RK_VEC(struct rk_profile_line) guesses;
};

static bool has_code(const struct rk_source_function *function, struct rk_site site)
{
	return rk_marks_at(function, site.offset).len;
}

// Static functions of one name share a profile's entry. The one that has its lines is meant.
static uint32_t identify(const struct copying *c, uint32_t instance)
{
	const struct rk_source_function *functions = c->moves.old.functions.data;
	uint32_t best = rk_catalog_find(&c->moves.old, rk_instance_name(c->old, instance));
	if (best == RK_NONE || functions[best].namesake == RK_NONE)
		return best;
	uint32_t parent = c->old->instances.data[instance].parent;
	uint32_t caller = parent == RK_NONE ? RK_NONE : c->function[parent];
	double most = -1;
	for (uint32_t f = best, n = 0; f != RK_NONE && n < MAX_NAMESAKES;
	     f = functions[f].namesake, n++) {
		double score = caller != RK_NONE && rk_high(functions[caller].declared) ==
							    rk_high(functions[f].declared)
				       ? 0.5
				       : 0;
		rk_each_member (l, &c->order.lines, instance) {
			const struct rk_profile_line *line = &c->old->lines.data[*l];
			if (has_code(&functions[f], line->site) ||
			    rk_site_is_lineless(&functions[f], line->site))
				score += 1 + (double)line->count;
		}
		if (score > most) {
			most = score;
			best = f;
		}
	}
	return best;
}

static const struct rk_move *move_of(struct copying *c, uint32_t function)
{
	return function == RK_NONE ? NULL : rk_move_of(&c->moves, function);
}

static struct rk_str spell(struct copying *c, const char *symbol)
{
	return rk_str(c->old->traits.hashed ? rk_format(c->scratch, "%" PRIu64,
							rk_lines_name_hash(rk_str(symbol)))
					    : symbol);
}

static struct rk_str new_name(struct copying *c, const struct rk_move *move, const char *name)
{
	if (!move || move->fate != RK_BY_DEFINITION)
		return rk_str(name);
	return spell(c,
		     rk_format(c->scratch, "%s%s", move->name, name + rk_lines_name_of(name).len));
}

// The new instance that holds a site of an old one, or RK_NONE. Updates the site.
static uint32_t find_home(struct copying *c, uint32_t instance, struct rk_site *site)
{
	const struct rk_move *move = move_of(c, c->function[instance]);
	if (!move)
		return c->copy[instance];
	struct rk_destination to = rk_move_site(&c->moves, move, *site);
	*site = to.site;
	if (!to.found || to.elsewhere == RK_NONE)
		return to.found ? c->copy[instance] : RK_NONE;
	const struct rk_definitions *d = &c->moves.definitions;
	if (d->options.disabled[RK_STAGE_INLINING])
		return RK_NONE;
	// The code of a callee that is gone may now stand in its caller.
	uint32_t parent = c->old->instances.data[instance].parent;
	const struct rk_move *caller = parent == RK_NONE ? NULL : move_of(c, c->function[parent]);
	if (move->fate == RK_UNMATCHED && caller && caller->definition == to.elsewhere)
		return c->copy[parent];
	// A few lines would make all the rest of an old function look cold.
	if (rk_definitions_have(&d->old, d->new.list.data[to.elsewhere].text.name))
		return RK_NONE;
	const char *symbol = rk_definition_symbol(&c->moves, to.elsewhere, move);
	return symbol ? rk_lines_function(c->arena, c->new, spell(c, symbol)) : RK_NONE;
}

static rk_parts parts_of(struct rk_arena *arena, struct copying *c, uint32_t instance,
			 struct rk_site site)
{
	const struct rk_move *move = move_of(c, c->function[instance]);
	return move && c->copy[instance] != RK_NONE ? rk_move_parts(arena, &c->moves, move, site)
						    : (rk_parts){0};
}

// The same as find_home, for the call that an old instance was inlined at.
static uint32_t find_call(struct copying *c, uint32_t instance, struct rk_site *site)
{
	RK_SCRATCH scratch = {0};
	uint32_t parent = c->old->instances.data[instance].parent, callee = c->function[instance];
	rk_parts parts = parts_of(&scratch, c, parent, *site);
	if (!parts.len)
		return find_home(c, parent, site);
	*site = rk_parts_calling(&parts,
				 callee == RK_NONE ? 0 : c->moves.old.functions.data[callee].key);
	return c->copy[parent];
}

static void copy_instance(struct copying *c, uint32_t i)
{
	struct rk_instance old = c->old->instances.data[i];
	const struct rk_move *move = move_of(c, c->function[i]);
	if (move && move->fate == RK_UNMATCHED)
		return;
	struct rk_str name = new_name(c, move, rk_instance_name(c->old, i));
	uint32_t parent = old.parent == RK_NONE ? RK_NONE : find_call(c, i, &old.site);
	// Once gcc 13 to 15 have inlined a call, they no longer know its discriminator.
	if (c->old->traits.gcc == RK_GCC_13)
		old.site.discriminator = 0;
	if (parent == RK_NONE && old.parent != RK_NONE) {
		if (!old.total)
			return;
		old.site = (struct rk_site){0};
		old.head = rk_first_count(c->old, &c->order, i);
	}
	c->copy[i] = rk_lines_instance(c->arena, c->new, parent, old.site, name);
	rk_lines_add_totals(c->new, c->copy[i], old.total, old.head);
	c->unmoved[i] = (!move || move->fate != RK_BY_DEFINITION) &&
			(old.parent == RK_NONE ||
			 (c->unmoved[old.parent] && parent == c->copy[old.parent] &&
			  rk_site_key(old.site) == rk_site_key(c->old->instances.data[i].site)));
	if (parent != RK_NONE && parent != c->copy[old.parent] &&
	    c->new->instances.data[parent].parent == RK_NONE)
		rk_lines_add_totals(c->new, parent, old.total, 0);
}

// Parts of one copy that become one part ran together, so they do not add up.
static void raise_line(struct copying *c, const struct rk_profile_line *old, uint32_t home,
		       struct rk_site site)
{
	uint32_t line = rk_lines_line(c->arena, c->new, home, site),
		 id = rk_map_number(c->scratch, &c->parts, rk_pair(old->instance, line));
	if (id == c->highest.len)
		rk_push(c->scratch, &c->highest, 0);
	uint64_t more = old->count - RK_MIN(old->count, c->highest.data[id]);
	c->highest.data[id] += more;
	rk_lines_add_line(c->arena, c->new, home, site, more);
}

static void copy_targets(struct copying *c, uint32_t l, uint32_t home, const rk_parts *parts)
{
	rk_each_member (t, &c->order.targets, l) {
		const struct rk_line_target *target = &c->old->targets.data[*t];
		const char *name = c->old->names.text.data[target->name];
		uint32_t callee = rk_catalog_find(&c->moves.old, name);
		// gcc's profiles have targets only for calls through pointers.
		uint32_t key = parts->len == 1 || c->old->format == RK_LINES_GCC ? 0
			       : callee == RK_NONE ? rk_name_key_of_symbol(name)
						   : c->moves.old.functions.data[callee].key;
		struct rk_site site = rk_parts_calling(parts, key);
		// Nothing tells which of several static functions a target is.
		if (callee != RK_NONE && c->moves.old.functions.data[callee].namesake != RK_NONE)
			callee = RK_NONE;
		const struct rk_move *move = move_of(c, callee);
		// The name of a numbered function that is gone is another one's.
		if (!move || move->fate != RK_UNMATCHED || !move->old->numbered)
			rk_lines_add_target(c->arena, c->new,
					    rk_lines_line(c->arena, c->new, home, site),
					    new_name(c, move, name), target->count);
	}
}

static void copy_line(struct copying *c, uint32_t l, double total_per_count)
{
	RK_SCRATCH scratch = {0};
	const struct rk_profile_line *old = &c->old->lines.data[l];
	rk_parts parts = parts_of(&scratch, c, old->instance, old->site);
	rk_each (part, &parts)
		rk_push(c->scratch, &c->reflowed,
			(struct rk_offset_count){part->site.offset, old->count});
	struct rk_part whole = {.site = old->site};
	uint32_t home =
		parts.len ? c->copy[old->instance] : find_home(c, old->instance, &whole.site);
	if (home == RK_NONE)
		return;
	if (!parts.len)
		parts = (rk_parts){&whole, 1, 1};
	c->kept[l] = true;
	c->offset[l] = home == c->copy[old->instance] ? parts.data[0].site.offset : RK_NONE;
	c->as_is[l] = c->unmoved[old->instance] && home == c->copy[old->instance];
	rk_each (part, &parts) {
		c->as_is[l] &= rk_site_key(part->site) == rk_site_key(old->site);
		raise_line(c, old, home, part->site);
	}
	if (home != c->copy[old->instance] && c->new->instances.data[home].parent == RK_NONE)
		rk_lines_add_totals(c->new, home,
				    rk_count_round((double)old->count * total_per_count), 0);
	copy_targets(c, l, home, &parts);
}

static void estimate_new_lines(struct copying *c, uint32_t i)
{
	const struct rk_move *move = move_of(c, c->function[i]);
	if (!move || c->copy[i] == RK_NONE ||
	    c->moves.definitions.options.disabled[RK_STAGE_NEW_CODE])
		return;
	RK_SCRATCH scratch = {0};
	rk_offset_counts known = {0};
	rk_each_member (l, &c->order.lines, i)
		rk_push(&scratch, &known,
			(struct rk_offset_count){c->old->lines.data[*l].site.offset,
						 c->old->lines.data[*l].count});
	rk_each_member (child, &c->order.children, i)
		rk_push(&scratch, &known,
			(struct rk_offset_count){c->old->instances.data[*child].site.offset,
						 rk_first_count(c->old, &c->order, *child)});
	// gcc takes a block without a count for cold far more readily than clang does.
	rk_offset_counts estimates = rk_estimate_new_lines(
		&scratch, &c->moves, move, &known, &c->reflowed, c->old->format == RK_LINES_GCC);
	rk_each (line, &estimates)
		rk_push(c->scratch, &c->guesses,
			(struct rk_profile_line){c->copy[i], {line->offset, 0}, line->count});
}

// A function that only got lines from others was entered as often as the first of them ran.
static void count_entries(struct copying *c)
{
	bool *is_copy = rk_arena_array(c->scratch, bool, c->new->instances.len);
	for (uint32_t i = 0; i < c->old->instances.len; i++)
		if (c->copy[i] != RK_NONE)
			is_copy[c->copy[i]] = true;
	uint32_t *first = rk_arena_ids(c->scratch, c->new->instances.len);
	rk_each (line, &c->new->lines) {
		if (!is_copy[line->instance] && line->count &&
		    line->site.offset < first[line->instance]) {
			first[line->instance] = line->site.offset;
			c->new->instances.data[line->instance].head = line->count;
		}
	}
}

static void copy_profile(struct copying *c)
{
	const double *weights = rk_lines_weights(c->scratch, c->old);
	for (uint32_t i = 0; i < c->old->instances.len; i++) {
		copy_instance(c, i);
		c->reflowed.len = 0;
		double total = (double)c->old->instances.data[i].total;
		rk_each_member (l, &c->order.lines, i)
			copy_line(c, *l, weights[i] > 0 ? total / weights[i] : 0);
		estimate_new_lines(c, i);
	}
	count_entries(c);
}

static bool is_weighed(const struct copying *c, const struct rk_profile_line *line)
{
	uint32_t f = c->function[line->instance];
	return f == RK_NONE || !rk_site_is_lineless(&c->moves.old.functions.data[f], line->site);
}

// A statement that left no code in the old binary says nothing about the fit. Another build may
// have had some there, and a profile that was carried before has estimates for such lines.
static bool is_statement(const struct copying *c, uint32_t f, struct rk_site site)
{
	const struct rk_definitions *d = &c->moves.definitions;
	if (!d->lines)
		return false;
	uint64_t declared = c->moves.old.functions.data[f].declared, line = declared + site.offset;
	uint32_t definition = rk_definition_at(&d->old, declared);
	return definition != RK_NONE && rk_high(line) == rk_high(declared) &&
	       rk_definition_at(&d->old, line) == definition && rk_line_hash(&d->lines->old, line);
}

static bool is_misfit(const struct copying *c, const struct rk_profile_line *line)
{
	uint32_t f = c->function[line->instance];
	return f == RK_NONE || (!has_code(&c->moves.old.functions.data[f], line->site) &&
				!is_statement(c, f, line->site));
}

static struct rk_error *require_fit(const struct copying *c,
				    const struct rk_lines_carry_inputs *inputs,
				    struct rk_summary *out)
{
	double fitting = 0, unchecked = 0;
	rk_each (line, &c->old->lines) {
		uint32_t f = c->function[line->instance];
		out->weight += is_weighed(c, line) ? (double)line->count : 0;
		if (f != RK_NONE && has_code(&c->moves.old.functions.data[f], line->site))
			fitting += (double)line->count;
		else if (f != RK_NONE && is_weighed(c, line) && is_statement(c, f, line->site))
			unchecked += (double)line->count;
	}
	if (out->weight <= 0)
		return rk_error_new("%s: all its counts are 0", inputs->path);
	out->fit_percent = fitting > 0 ? 100 * fitting / fmax(out->weight - unchecked, fitting) : 0;
	if (out->fit_percent > 0 && out->fit_percent >= inputs->min_fit_percent)
		return NULL;
	return rk_error_new(
		"%s: only %.1f%% of its counts lie on lines with code in %s, and %g%% are "
		"needed. Is that a build of the sources that were profiled, or are old "
		"and new swapped? --min-fit PERCENT lowers the bar",
		inputs->path, floor(out->fit_percent * 10) / 10, inputs->old->path,
		inputs->min_fit_percent);
}

static struct rk_function_fate fate_of(struct copying *c, uint32_t instance, uint32_t id)
{
	const struct rk_move *move = move_of(c, c->function[instance]);
	const char *name = rk_instance_name(c->old, instance);
	if (!move)
		return (struct rk_function_fate){id, name, name, .method = RK_UNKNOWN};
	return (struct rk_function_fate){id,
					 move->old->name,
					 move->name ?: move->old->name,
					 move->old->declared,
					 move->declared || !move->new ? move->declared
								      : move->new->declared,
					 .method = move->fate};
}

static void summarize(struct copying *c, struct rk_lines_carry *out)
{
	struct rk_summary *summary = &out->summary;
	struct rk_map ids = {0};
	uint32_t *fates = rk_arena_ids(c->scratch, c->old->instances.len);
	for (uint32_t l = 0; l < c->old->lines.len; l++) {
		const struct rk_profile_line *line = &c->old->lines.data[l];
		if (!line->count || !is_weighed(c, line))
			continue;
		uint32_t i = line->instance;
		fates[i] = rk_map_number(c->scratch, &ids,
					 rk_pair(c->function[i], c->old->instances.data[i].name));
		if (fates[i] == summary->functions.len)
			rk_push(c->arena, &summary->functions, fate_of(c, i, fates[i]));
		struct rk_function_fate *fate = &summary->functions.data[fates[i]];
		double weight = (double)line->count;
		bool lost = !c->kept[l] || is_misfit(c, line), as_is = c->as_is[l] && !lost;
		fate->weight += weight;
		fate->lost += lost ? weight : 0;
		fate->stale += as_is ? 0 : weight;
		summary->as_is += as_is ? weight : 0;
		summary->by_basis[lost				  ? RK_LOST
				  : fate->method == RK_UNCOMPARED ? RK_FROM_DEBUG_INFO
								  : RK_FROM_SOURCE] += weight;
	}
	rk_each (fate, &summary->functions)
		summary->new_functions += fate->lost < fate->weight;
	out->instances = rk_group_by(c->arena, fates, sizeof(*fates), c->old->instances.len,
				     summary->functions.len);
	rk_summary_finish(c->arena, summary, &out->lines);
}

static struct rk_error *read_catalog(struct rk_program *program,
				     const struct rk_line_profile *profile, struct rk_catalog *out)
{
	RK_TRY(rk_catalog_read(program, profile, out));
	if (out->functions.len)
		return NULL;
	return rk_error_new("%s: no debug information with the lines where functions are declared; "
			    "build with -g, and for clang with -fdebug-info-for-profiling too",
			    program->path);
}

struct rk_error *rk_lines_require_fit(const struct rk_line_profile *profile, const char *path,
				      struct rk_program *program, double min_fit_percent)
{
	RK_SCRATCH scratch = {0};
	struct copying c = {.old = profile,
			    .order = rk_lines_order(&scratch, profile),
			    .function = rk_arena_ids(&scratch, profile->instances.len)};
	RK_TRY(read_catalog(program, profile, &c.moves.old));
	for (uint32_t i = 0; i < profile->instances.len; i++)
		c.function[i] = identify(&c, i);
	return require_fit(&c,
			   &(struct rk_lines_carry_inputs){.path = path,
							   .old = program,
							   .min_fit_percent = min_fit_percent},
			   &(struct rk_summary){0});
}

struct rk_error *rk_lines_carry(const struct rk_line_profile *profile,
				const struct rk_lines_carry_inputs *inputs,
				struct rk_lines_carry *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_pool *pool = inputs->old->pool;
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	*out = (struct rk_lines_carry){.profile = {.format = profile->format,
						   .traits = profile->traits,
						   .symbols = profile->symbols},
				       .summary = {RK_MODEL_LINES, .gain = 1},
				       .old = profile,
				       .copy = rk_arena_ids(arena, profile->instances.len),
				       .offset = rk_arena_ids(arena, profile->lines.len)};
	struct copying c = {
		.arena = arena,
		.scratch = &scratch,
		.old = profile,
		.new = &out->profile,
		.order = rk_lines_order(&scratch, profile),
		.moves = {.arena = arena, .flow_sensitive = profile->traits.flow_sensitive},
		.function = rk_arena_ids(&scratch, profile->instances.len),
		.copy = out->copy,
		.offset = out->offset,
		.unmoved = rk_arena_array(&scratch, bool, profile->instances.len),
		.as_is = rk_arena_array(&scratch, bool, profile->lines.len),
		.kept = rk_arena_array(&scratch, bool, profile->lines.len)};
	RK_TRY(read_catalog(inputs->old, profile, &c.moves.old));
	for (uint32_t i = 0; i < profile->instances.len; i++)
		c.function[i] = identify(&c, i);
	if (inputs->new)
		RK_TRY(read_catalog(inputs->new, profile, &c.moves.new));
	// We know only the base of flow-sensitive discriminators.
	c.moves.new.has_discriminators &= !profile->traits.flow_sensitive;
	RK_TRY(rk_lines_map_sources(inputs, &out->lines));
	c.moves.definitions = rk_definitions_find(
		pool, &out->lines, inputs->pack ? rk_packed_outlines(arena, inputs->pack) : NULL,
		&inputs->options);
	RK_TRY(require_fit(&c, inputs, &out->summary));
	c.moves.list = rk_arena_array(&scratch, struct rk_move, c.moves.old.functions.len);
	c.moves.numbers_by_type = rk_numbers_by_type(inputs->old, profile->format == RK_LINES_GCC);
	// All functions first, since finding one refines the line map.
	for (uint32_t i = 0; i < profile->instances.len; i++)
		if (c.function[i] != RK_NONE && !c.moves.old.functions.data[c.function[i]].numbered)
			move_of(&c, c.function[i]);
	if (inputs->new && !inputs->options.disabled[RK_STAGE_RENAMES])
		rk_moves_pair_siblings(&c.moves);
	for (uint32_t i = 0; i < profile->instances.len; i++)
		move_of(&c, c.function[i]);
	copy_profile(&c);
	rk_lines_close_gaps(arena, inputs, c.guesses.data, c.guesses.len, out);
	summarize(&c, out);
	return NULL;
}
