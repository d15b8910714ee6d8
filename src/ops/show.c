#include "ops/show.h"

#include "binary/name.h"
#include "ops/counters.h"
#include "ops/load.h"
#include "ops/product.h"

#include <stdlib.h>

static struct rk_error *study_values(struct rk_pool *pool, rk_addends inputs,
				     struct rk_showing *out)
{
	const struct rk_show_job *job = out->job;
	RK_TRY(rk_build_open(pool, &job->build, RK_WITH_DEBUG, &out->binary));
	RK_TRY(rk_values_study(&out->binary, inputs, job->study, &out->values));
	RK_TRY(rk_values_sources(&out->binary, &job->build, &out->values.study, &out->files));
	out->profile.model = RK_MODEL_VALUES;
	bool found = !job->function;
	rk_each (function, &out->values.profile.functions) {
		const struct rk_function *named = rk_binary_function(&out->binary, function->id);
		found = found || rk_name_answers_to(named->name, named->ordinal, job->function);
	}
	return found ? NULL
		     : rk_error_new("no call of a function '%s' with parameters was counted; "
				    "--json lists those that were",
				    job->function);
}

// Opens the inputs for as long as they are count files. If all are, returns those in `files`.
static struct rk_error *open_count_files(struct rk_arena *arena, rk_addends *inputs,
					 struct rk_counted **files)
{
	struct rk_counted *all = rk_arena_array(arena, struct rk_counted, inputs->len);
	rk_each (input, inputs) {
		if (!input->opened) {
			input->opened = rk_arena_new(arena, struct rk_profile);
			struct rk_error *err = rk_profile_open(input->path, input->opened);
			rk_arena_adopt(arena, &input->opened->arena);
			RK_TRY(err);
		}
		if (!input->opened->records.counted)
			return NULL;
		all[input - inputs->data] = *input->opened->records.counted;
	}
	*files = all;
	return NULL;
}

static struct rk_error *take_snapshot(struct rk_pool *pool, rk_addends inputs,
				      struct rk_showing *out)
{
	const struct rk_show_job *job = out->job;
	struct rk_counted *files = NULL;
	RK_TRY(open_count_files(&rk_pool_caller(pool)->arena, &inputs, &files));
	bool lines = out->detailed || job->wants_page ||
		     (files && files->header.mode == RK_COUNTED_PATHS);
	struct rk_tree sources;
	RK_TRY(rk_build_sources(&job->build, &sources));
	RK_TRY(rk_build_open_for(pool, &job->build, inputs.data->opened,
				 lines ? RK_WITH_DEBUG : RK_CODE_ONLY, &out->binary));
	struct rk_flow *flow = files ? &out->counted.flow : &out->profile.flow;
	if (!files)
		RK_TRY(rk_flow_add_up(&out->binary, inputs, job->build.min_fit_percent, flow));
	else
		RK_TRY(rk_counted_read(&out->binary, files, inputs.len, &out->counted));
	if (files && !out->counted.functions.len)
		return rk_error_new("%s has no counts: nothing that was instrumented ran, or no "
				    "sample was taken",
				    files->path);
	out->profile.model = RK_MODEL_SNAPSHOT;
	RK_TRY(rk_snapshot_take(flow, &sources, &out->profile.snapshot));
	if (out->detailed)
		rk_warn_of_snapshot(pool, &out->profile.snapshot, &job->build);
	return NULL;
}

static struct rk_error *take_notes(struct rk_pool *pool, rk_addends inputs, struct rk_showing *out)
{
	const struct rk_build *build = &out->job->build;
	RK_TRY(rk_flow_of_notes(pool, build, inputs, &out->profile.flow));
	out->profile.model = RK_MODEL_SNAPSHOT;
	RK_TRY(rk_snapshot_of(&out->profile.flow, build, true, &out->profile.snapshot));
	rk_warn_of_snapshot(pool, &out->profile.snapshot, build);
	return NULL;
}

static bool answers_to(const struct rk_digest *digest, const struct rk_digest_function *function,
		       const char *wanted)
{
	if (digest->lines && digest->lines->traits.hashed)
		return rk_lines_name_hash(rk_str(function->name)) ==
		       rk_lines_name_hash(rk_str(wanted));
	return rk_name_answers_to(function->name, function->ordinal, wanted) ||
	       (digest->records &&
		strcmp(digest->records->names.text.data[function->id], wanted) == 0);
}

static struct rk_error *lacks_function(const struct rk_show_job *job)
{
	return rk_error_new(
		"%s has no counts for a function '%s'; --topn N lists those that it has",
		job->paths.data[0], job->function);
}

static struct rk_error *list_functions(struct rk_arena *arena, struct rk_showing *out)
{
	const struct rk_show_job *job = out->job;
	const struct rk_profile *profile = &out->profile;
	struct rk_digest *digest = &out->digest;
	*digest =
		profile->model == RK_MODEL_SNAPSHOT ? rk_digest_snapshot(arena, &profile->snapshot)
		: profile->model == RK_MODEL_COUNTERS
			? rk_digest_counters(arena, &profile->counters)
		: profile->model == RK_MODEL_LINES ? rk_digest_line_profile(arena, &profile->lines)
						   : rk_digest_records(arena, &profile->records);
	for (uint32_t i = 0; i < digest->functions.len && out->listed.len < job->most; i++)
		if (!job->function || answers_to(digest, &digest->functions.data[i], job->function))
			rk_push(arena, &out->listed, i);
	if (!job->function || out->listed.len || !job->most || out->name)
		return NULL;
	if (digest->records && digest->records->placing == RK_AT_ADDRESSES)
		return rk_records_require_offsets(digest->records);
	return lacks_function(job);
}

// Otherwise a profile of addresses is shown as it is, and no server is asked for anything.
static bool asks_for_code(const struct rk_show_job *job)
{
	return job->build.debug.num_directories || job->build.modules.len || job->function;
}

static struct rk_error *show_one(struct rk_pool *pool, struct rk_profile *first,
				 struct rk_showing *out)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	const struct rk_show_job *job = out->job;
	rk_addends inputs = rk_addends_of(arena, &job->paths, first);
	out->format = first->format->name;
	if (first->model == RK_MODEL_VALUES)
		return study_values(pool, inputs, out);
	if (job->wants_values)
		return rk_error_usage("--min-calls, --min-invariance and --tables are for the "
				      "counts of 'instrument --values'");
	if (rk_profile_is_order(first))
		return rk_profile_refusal(first);
	if (first->model == RK_MODEL_LINES && job->build.path)
		return rk_error_usage(
			"a compiler's profile needs no binary here; leave out --binary");
	RK_TRY(rk_build_require_kind(&job->build, first));
	if (rk_profile_counters(first) && (job->build.notes || job->build.sources))
		RK_TRY(take_notes(pool, inputs, out));
	else if ((first->model == RK_MODEL_LINES || first->model == RK_MODEL_COUNTERS) &&
		 inputs.len > 1)
		RK_TRY(rk_profiles_add(pool, &(struct rk_summing){.inputs = inputs},
				       &out->profile));
	else if (job->build.path || job->build.sources || inputs.len > 1 ||
		 first->records.counted ||
		 (asks_for_code(job) && rk_build_is_at_hand(&job->build, first)))
		RK_TRY(take_snapshot(pool, inputs, out));
	else
		RK_TRY(rk_addend_read(inputs.data, &out->profile));
	rk_arena_adopt(arena, &first->arena);
	return list_functions(arena, out);
}

// `first` may be NULL, or else is the first of the job's paths, open; it is used up.
static struct rk_error *show_module(struct rk_pool *pool, struct rk_show_job job, const char *name,
				    struct rk_profile *first, struct rk_showing *out)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	struct rk_showing *module =
		rk_must(aligned_alloc(_Alignof(struct rk_showing), sizeof(*module)));
	*module = (struct rk_showing){rk_arena_clone(arena, &job, 1), .detailed = out->detailed,
				      .name = name};
	RK_CLEANUP(rk_profile_close) struct rk_profile profile;
	struct rk_error *err =
		rk_addend_read(&(struct rk_addend){job.paths.data[0], .opened = first}, &profile);
	err = err ?: show_one(pool, &profile, module);
	if (err) {
		rk_showing_close(module);
		free(module);
		return err;
	}
	out->total += module->digest.total;
	out->format = out->format ?: module->format;
	rk_push(arena, &out->modules, module);
	return NULL;
}

static struct rk_error *show_folder(struct rk_pool *pool, struct rk_profile *first,
				    struct rk_showing *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_show_job job = *out->job;
	struct rk_product product;
	struct rk_shares shares;
	RK_TRY(rk_product_open(pool, &out->job->build, &product));
	RK_TRY(rk_product_share(&product, &job.paths, first, &shares));
	out->outside = shares.outside;
	for (uint32_t m = 0; m < product.modules.len; m++) {
		job.paths = shares.paths[m];
		job.build = rk_product_build(&product, m);
		if (job.paths.len)
			RK_TRY(rk_shares_excuse(&product, &shares, m,
						show_module(pool, job, product.modules.data[m].name,
							    rk_shares_first(&scratch, &shares, m),
							    out)));
	}
	return NULL;
}

static struct rk_error *show_packed(struct rk_pool *pool, struct rk_profile *pack,
				    struct rk_showing *out)
{
	RK_SCRATCH scratch = {0};
	rk_arena_adopt(&rk_pool_caller(pool)->arena, &pack->arena);
	const rk_names *chosen = &out->job->build.modules;
	for (uint32_t m = 0; m < pack->modules.len; m++) {
		const struct rk_product_module *module = &pack->modules.data[m];
		bool is_chosen = !chosen->len;
		rk_each (name, chosen)
			is_chosen |= rk_module_named(&pack->modules, *name) == m;
		struct rk_profile own = {pack->path, pack->format, RK_MODEL_SNAPSHOT,
					 .snapshot = module->snapshot};
		if (is_chosen && rk_snapshot_has_counts(&module->snapshot))
			RK_TRY(show_module(pool, *out->job, module->name, &own, out));
	}
	return out->modules.len
		       ? NULL
		       : rk_error_new("%s has no counts for those modules; it has %s", pack->path,
				      rk_modules_words(&scratch, &pack->modules));
}

static int compare_modules(const void *left, const void *right)
{
	const struct rk_showing *a = *(struct rk_showing *const *)left,
				*b = *(struct rk_showing *const *)right;
	int order = RK_COMPARE(b->digest.total, a->digest.total);
	return order ? order : strcmp(a->name, b->name);
}

struct rk_error *rk_show(struct rk_pool *pool, const struct rk_show_job *job,
			 struct rk_showing *out)
{
	*out = (struct rk_showing){job, .detailed = job->function || job->build.sources};
	RK_CLEANUP(rk_profile_close) struct rk_profile first;
	bool is_product;
	RK_TRY(rk_first_profile(&job->build, &job->paths, NULL, &first, &is_product));
	if (!is_product && (!first.modules.len || job->build.path || job->paths.len > 1))
		return show_one(pool, &first, out);
	RK_TRY(is_product ? show_folder(pool, &first, out) : show_packed(pool, &first, out));
	rk_vec_sort(&out->modules, compare_modules);
	bool is_listed = !job->function || !job->most;
	rk_each (module, &out->modules)
		is_listed |= (*module)->listed.len > 0;
	return is_listed ? NULL : lacks_function(job);
}

void rk_showing_close(struct rk_showing *showing)
{
	rk_each (module, &showing->modules) {
		rk_showing_close(*module);
		free(*module);
	}
	rk_profile_close(&showing->profile);
	rk_profile_close(&showing->values.sum);
	rk_binary_close(&showing->binary);
}
