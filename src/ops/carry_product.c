// The steps are those of a single carry, taken for all modules in turn:
//
//	snapshots -> pair modules -> match each -> follow moved code -> count each -> one summary
//
// A module that is new starts with an empty snapshot, and one that is missing is carried onto an
// empty program, so neither is a case of its own.
#include "ops/carry_product.h"

#include "binary/memory_program.h"
#include "carry/moves.h"
#include "carry/product_summary.h"
#include "carry/thin.h"
#include "infer/repair.h"
#include "match/pairs.h"
#include "ops/counters.h"
#include "ops/load.h"
#include "ops/product.h"

#include <stdlib.h>

struct carrying {
	const struct rk_carry_job *job;
	struct rk_arena *arena;
	struct rk_carried *out;
	struct rk_tree sources;
	rk_product_modules old;
	struct rk_product new;
	struct rk_shares *hints;
	// [module] those of the new product in its order, and then those that it lacks
	RK_VEC(struct rk_module_fate) fates;
	RK_VEC(struct rk_mover) movers;
};

static struct rk_error *read_packs(struct carrying *c, struct rk_profile *first)
{
	rk_names files;
	RK_TRY(rk_profile_files(c->arena, &c->job->profiles, &files));
	struct rk_carry_job lone = *c->job;
	lone.profiles.len = 1;
	rk_each (path, &files) {
		RK_CLEANUP(rk_profile_close) struct rk_profile pack;
		RK_TRY(rk_addend_read(
			&(struct rk_addend){*path, .opened = path == files.data ? first : NULL},
			&pack));
		RK_TRY(rk_carry_check(&lone, &pack));
		if (rk_profile_counters(&pack))
			return rk_build_require_kind(&c->job->new, &pack);
		rk_arena_adopt(c->arena, &pack.arena);
		if (!pack.modules.len) {
			struct rk_product_module module = {pack.snapshot.binary,
							   .snapshot = pack.snapshot};
			rk_push(c->arena, &module.paths, module.name);
			rk_push(c->arena, &pack.modules, module);
		}
		bool has_sources = false;
		rk_each (module, &pack.modules) {
			rk_each (other, &c->old)
				if (files.len > 1 && strcmp(other->name, module->name) == 0)
					return rk_error_usage(
						"%s and an earlier pack are both of %s; "
						"carry each, then merge the results",
						pack.path, module->name);
			has_sources |= module->snapshot.has_sources;
			rk_push(c->arena, &c->old, *module);
		}
		rk_warn_of_pack(c->job, pack.path, has_sources);
	}
	rk_each (module, &c->old) {
		if (!c->job->new.sources)
			rk_snapshot_drop_sources(&module->snapshot);
		if (rk_snapshot_has_counts(&module->snapshot))
			rk_warn_of_snapshot(c->job->to.pool, &module->snapshot, &c->job->old);
	}
	if (c->job->old.modules.len)
		return rk_error_usage(
			"a pack is carried onto a product whole; for one module, give "
			"its file as --new, or else --module to 'rekindle pack'");
	return NULL;
}

static struct rk_error *read_old_product(struct carrying *c, struct rk_profile *first)
{
	struct rk_product old;
	struct rk_shares shares;
	RK_TRY(rk_product_open(c->job->to.pool, &c->job->old, &old));
	RK_TRY(rk_product_share(&old, &c->job->profiles, first, &shares));
	RK_TRY(rk_product_snapshots(&old, &shares, !c->job->options.disabled[RK_STAGE_REPAIR]));
	c->old = old.modules;
	c->out->summary.outside = shares.outside;
	return NULL;
}

static struct rk_error *share_hints(struct carrying *c)
{
	c->hints = rk_arena_array(c->arena, struct rk_shares, c->job->hints.len);
	for (uint32_t h = 0; h < c->job->hints.len; h++)
		RK_TRY(rk_error_wrap(rk_product_share(&c->new,
						      &(rk_names){&c->job->hints.data[h], 1, 1},
						      NULL, &c->hints[h]),
				     "a hint must be a profile of the new build"));
	return NULL;
}

// Returns the old module of each new one. Among names that fit as well, the nearest path wins.
static uint32_t *pair_modules(const struct carrying *c)
{
	RK_SCRATCH scratch = {0};
	rk_offers offers = {0};
	for (uint32_t i = 0; i < c->old.len; i++) {
		const struct rk_product_module *old = &c->old.data[i];
		for (uint32_t j = 0; j < c->new.modules.len; j++) {
			const rk_names *paths = &c->new.modules.data[j].paths;
			uint32_t likeness = 0;
			rk_each (path, paths)
				likeness = RK_MAX(likeness, rk_module_likeness(old, *path));
			if (likeness)
				rk_push(&scratch, &offers,
					(struct rk_offer){
						i, j,
						2 * likeness +
							rk_similarity(c->job->options.metric,
								      rk_str(old->paths.data[0]),
								      rk_str(paths->data[0]))});
		}
	}
	rk_offers_settle(&offers);
	uint32_t *partners = rk_arena_ids(c->arena, c->new.modules.len);
	rk_each (offer, &offers)
		partners[offer->new] = offer->old;
	return partners;
}

// `old` may be NULL, and `new` may be RK_NONE.
static void add_module(struct carrying *c, const struct rk_product_module *old, uint32_t new)
{
	struct rk_carry_job *job = rk_arena_copy(c->arena, c->job, 1, sizeof(*job));
	struct rk_carried *module =
		rk_must(aligned_alloc(_Alignof(struct rk_carried), sizeof(*module)));
	*module = (struct rk_carried){job, .name = old ? old->name : NULL};
	rk_push(c->arena, &c->out->modules, module);
	if (old)
		module->blocks.old = old->snapshot;
	if (new != RK_NONE) {
		job->new = rk_product_build(&c->new, new);
		module->name = c->new.modules.data[new].name;
	}
	rk_push(c->arena, &c->fates,
		(struct rk_module_fate){old ? old->name : NULL,
					.new_name = new == RK_NONE ? NULL : module->name});
	rk_push(c->arena, &c->movers,
		(struct rk_mover){old ? old->name : module->name, .carry = &module->blocks});
}

static void add_modules(struct carrying *c)
{
	const uint32_t *partners = pair_modules(c);
	bool *is_paired = rk_arena_array(c->arena, bool, c->old.len);
	for (uint32_t m = 0; m < c->new.modules.len; m++) {
		add_module(c, partners[m] == RK_NONE ? NULL : &c->old.data[partners[m]], m);
		if (partners[m] != RK_NONE)
			is_paired[partners[m]] = true;
	}
	for (uint32_t m = 0; m < c->old.len; m++)
		if (!is_paired[m])
			add_module(c, &c->old.data[m], RK_NONE);
}

static struct rk_error *open_module(struct carrying *c, uint32_t m)
{
	struct rk_carried *module = c->out->modules.data[m];
	if (m < c->new.modules.len) {
		module->blocks.new = &module->binary.program;
		return rk_build_open(c->job->to.pool, &module->job->new, RK_WITH_DEBUG,
				     &module->binary);
	}
	struct rk_memory_program *nothing = rk_arena_new(c->arena, struct rk_memory_program);
	rk_memory_program_init(nothing, c->job->to.pool, module->name);
	module->blocks.new = &nothing->program;
	return NULL;
}

static struct rk_error *match_module(const struct carrying *c, struct rk_carry *carry)
{
	return rk_match_builds(&carry->old, carry->new,
			       carry->old.has_sources ? &c->sources : &(struct rk_tree){0},
			       &c->job->options, &carry->match);
}

static struct rk_error *match_alone(struct carrying *c, uint32_t m)
{
	struct rk_carry *carry = c->movers.data[m].carry;
	if (!rk_snapshot_has_counts(&carry->old))
		return NULL;
	rk_carry_thicken(c->job->to.pool, carry, !c->job->options.disabled[RK_STAGE_REPAIR]);
	RK_TRY(open_module(c, m));
	RK_TRY(match_module(c, carry));
	rk_moves_depart(&c->movers.data[m]);
	return NULL;
}

// A module that never ran stays open only if code has come to it. It may well have no symbols.
static struct rk_error *follow_moves(struct carrying *c, uint32_t m)
{
	struct rk_carried *module = c->out->modules.data[m];
	bool is_open = module->blocks.new;
	struct rk_error *err = is_open ? NULL : open_module(c, m);
	if (!err && rk_moves_arrive(c->movers.data, c->movers.len, m))
		return match_module(c, &module->blocks);
	if (err && !c->fates.data[m].old_name)
		rk_warn(c->job->to.pool, "no code is followed into a new module: %s", err->message);
	rk_error_free(err);
	if (!is_open) {
		rk_binary_close(&module->binary);
		module->binary = (struct rk_binary){0};
		module->blocks.new = NULL;
	}
	return NULL;
}

static struct rk_error *load_hints(struct carrying *c, uint32_t m)
{
	struct rk_carried *module = c->out->modules.data[m];
	for (uint32_t h = 0; h < c->job->hints.len; h++) {
		const struct rk_shares *shares = &c->hints[h];
		if (!shares->paths[m].len)
			continue;
		struct rk_hint hint = {.path = c->job->hints.data[h]};
		struct rk_error *err =
			rk_error_wrap(rk_flow_load(&module->binary, &shares->paths[m],
						   rk_shares_first(c->arena, shares, m),
						   c->job->new.min_fit_percent, &hint.flow),
				      "a hint must be a profile of the new build");
		if (!err) {
			rk_repair(&hint.flow);
			rk_push(c->arena, &module->blocks.hints, hint);
		}
		RK_TRY(rk_shares_excuse(&c->new, shares, m, err));
	}
	return NULL;
}

// Of a new module that has no old code, the hints are all that is known.
static struct rk_error *take_hints(struct carrying *c, uint32_t m)
{
	struct rk_carried *module = c->out->modules.data[m];
	rk_addends inputs = {0};
	for (const struct rk_shares *hint = c->hints; hint < c->hints + c->job->hints.len; hint++)
		rk_each (path, &hint->paths[m])
			rk_push(c->arena, &inputs,
				(struct rk_addend){
					*path, 1,
					.opened = path == hint->paths[m].data
							  ? rk_shares_first(c->arena, hint, m)
							  : NULL});
	if (!inputs.len)
		return NULL;
	struct rk_flow *flow = &module->profile.flow;
	RK_TRY(rk_build_open(c->job->to.pool, &module->job->new, RK_WITH_DEBUG, &module->binary));
	RK_TRY(rk_flow_add_up(&module->binary, inputs, c->job->new.min_fit_percent, flow));
	rk_repair(flow);
	module->profile.model = RK_MODEL_FLOW;
	module->summary = (struct rk_summary){RK_MODEL_FLOW, .gain = 1};
	for (uint32_t f = 0; f < rk_num_functions(flow->program); f++) {
		if (!flow->counts[f])
			continue;
		module->summary.new_functions++;
		module->summary.output.hinted +=
			rk_counts_weight(flow->program->bodies[f], flow->counts[f]);
	}
	c->fates.data[m].summary = &module->summary;
	return NULL;
}

static struct rk_error *count_modules(struct carrying *c)
{
	for (uint32_t m = 0; m < c->fates.len; m++) {
		struct rk_carried *module = c->out->modules.data[m];
		if (!module->blocks.new && !c->fates.data[m].old_name && c->job->hints.len)
			RK_TRY(rk_shares_excuse(&c->new, c->hints, m, take_hints(c, m)));
		if (!module->blocks.new)
			continue;
		if (m < c->new.modules.len)
			RK_TRY(load_hints(c, m));
		RK_TRY(rk_carried_count(module));
		if (m < c->new.modules.len)
			rk_warn_of_new_build(module);
	}
	rk_moves_settle(c->movers.data, c->movers.len);
	for (uint32_t m = 0; m < c->fates.len; m++) {
		struct rk_carried *module = c->out->modules.data[m];
		if (!module->blocks.new)
			continue;
		RK_TRY(rk_carried_finish(module));
		c->fates.data[m].summary = &module->summary;
		c->fates.data[m].carry = &module->blocks;
	}
	return NULL;
}

struct rk_error *rk_carry_modules(const struct rk_carry_job *job, struct rk_profile *first,
				  struct rk_carried *out)
{
	if (!job->new.path || !rk_is_directory(job->new.path))
		return rk_carry_run(job, first, out);
	*out = (struct rk_carried){.job = job};
	struct carrying c = {job, &rk_pool_caller(job->to.pool)->arena, .out = out};
	const struct rk_file_format *format;
	RK_TRY(rk_product_format(&job->to, &format));
	RK_TRY(rk_build_sources(&job->new, &c.sources));
	struct rk_build *new = rk_arena_copy(c.arena, &job->new, 1, sizeof(*new));
	new->modules = (rk_names){0}; // they are named as they were when they ran
	RK_TRY(rk_product_open(job->to.pool, new, &c.new));
	RK_TRY(share_hints(&c));
	RK_TRY(job->old.path ? read_old_product(&c, first) : read_packs(&c, first));
	add_modules(&c);
	for (uint32_t m = 0; m < c.fates.len; m++)
		RK_TRY(match_alone(&c, m));
	for (uint32_t m = 0; m < c.new.modules.len; m++)
		RK_TRY(follow_moves(&c, m));
	RK_TRY(count_modules(&c));
	rk_summary_of_product(c.arena, c.fates.data, c.fates.len, &out->summary);
	out->profile = (struct rk_profile){.model = RK_MODEL_SNAPSHOT, .modules = c.new.modules};
	return NULL;
}

static bool has_counts(const struct rk_carried *module)
{
	return module->summary.new_functions > 0;
}

static struct rk_error *write_pack(struct rk_carried *carried)
{
	const struct rk_carry_job *job = carried->job;
	struct rk_product product = {job->to.pool, &job->new,
				     carried->modules.data[0]->job->new.finder,
				     .modules = carried->profile.modules};
	for (uint32_t m = 0; m < product.modules.len; m++) {
		struct rk_carried *module = carried->modules.data[m];
		if (has_counts(module))
			RK_TRY(rk_snapshot_of(&module->profile.flow, &module->job->new, true,
					      &product.modules.data[m].snapshot));
		else
			rk_product_names(&product, m);
	}
	return rk_profile_write(&job->to, &carried->profile, &job->new);
}

struct rk_error *rk_carried_write(struct rk_carried *carried)
{
	const struct rk_carry_job *job = carried->job;
	if (!carried->modules.len)
		return rk_profile_write(&job->to, &carried->profile, &job->new);
	if (job->to.format == &rk_pack)
		return write_pack(carried);
	rk_each (module, &carried->modules) {
		if (!has_counts(*module))
			continue;
		struct rk_writing to = rk_module_writing(&job->to, (*module)->name);
		RK_TRY(rk_error_wrap(
			rk_profile_write(&to, &(*module)->profile, &(*module)->job->new), "%s",
			(*module)->name));
	}
	return NULL;
}

struct rk_carried *rk_carried_module(const struct rk_carried *product, const char *path)
{
	RK_SCRATCH scratch = {0};
	for (uint32_t m = 0; m < product->profile.modules.len; m++)
		rk_each (inside, &product->profile.modules.data[m].paths)
			if (rk_is_same_file(path, rk_format(&scratch, "%s/%s",
							    product->job->new.path, *inside)))
				return has_counts(product->modules.data[m])
					       ? product->modules.data[m]
					       : NULL;
	return NULL;
}

// A function that moved is explained where it is now.
static void drop_departed(const struct rk_carry *carry, rk_explanations *explanations)
{
	uint32_t kept = 0;
	rk_each (e, explanations)
		if (e->new_function != RK_NONE ||
		    rk_counts_here(&carry->old.functions[e->old_function]))
			explanations->data[kept++] = *e;
	explanations->len = kept;
}

struct rk_error *rk_carried_explain_each(struct rk_carried *carried, const char *name,
					 rk_explanations **out)
{
	*out = rk_arena_array(&rk_pool_caller(carried->job->to.pool)->arena, rk_explanations,
			      RK_MAX(carried->modules.len, 1));
	if (!carried->modules.len)
		return rk_carried_explain(carried, name, *out);
	bool any = false;
	for (uint32_t m = 0; m < carried->modules.len; m++) {
		struct rk_carried *module = carried->modules.data[m];
		if (!module->blocks.new || !rk_carry_knows(&module->blocks, name))
			continue;
		RK_TRY(rk_carried_explain(module, name, &(*out)[m]));
		drop_departed(&module->blocks, &(*out)[m]);
		any |= (*out)[m].len > 0;
	}
	return any ? NULL
		   : rk_error_new("no function '%s' in the modules that have counts; 'nm -C' lists "
				  "their names",
				  name);
}
