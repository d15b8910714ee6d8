#include "ops/optimize.h"

#include "base/folder.h"
#include "bolt/bolt.h"
#include "bolt/input.h"
#include "formats/open.h"
#include "ops/merge.h"
#include "ops/observe.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// A program or library to be optimized. It goes with the variant of the same index.
struct module {
	const char *path, *output;
	const char *name;    // in the names of its files
	const char *counts;  // the command's profile, or NULL if the module is left alone
	const char *profile; // that BOLT reads
};

struct optimizer {
	struct rk_arena *arena;
	const struct rk_optimize_job *job;
	bool is_product;
	const char *bolt;
	rk_variants variants;
	RK_VEC(struct module) modules;
	struct rk_profile first; // of the old profiles, open
	struct rk_judge judge;
	struct rk_temporary work;
	struct rk_temporary split_debug; // OUTPUT.dwo, until the output is written
};

static void close_optimizer(struct optimizer *o)
{
	rk_profile_close(&o->first);
	rk_judge_close(&o->judge);
	rk_temporary_remove(&o->work);
	rk_temporary_remove(&o->split_debug);
}

static const char *work_file(const struct optimizer *o, const struct module *module,
			     const char *ending)
{
	return rk_format(o->arena, "%s/%s%s", o->work.path, module->name, ending);
}

static const char *kept_file(const struct optimizer *o, const struct module *module,
			     const char *ending)
{
	return rk_format(o->arena, "%s/%s%s", o->job->keep ?: o->work.path, module->name, ending);
}

// Of a product, what BOLT cannot take stays as it is: it often holds libraries from elsewhere.
static struct rk_error *find_product_modules(struct optimizer *o)
{
	const char *folder = o->job->carry.new.path;
	rk_variants all;
	RK_TRY(rk_variants_pair(o->arena, folder, folder, &all));
	const char *root = rk_path_real(o->arena, NULL, folder);
	rk_each (variant, &all) {
		const char *inside = rk_path_inside(root, variant->place);
		if (!inside)
			continue;
		const char *path = rk_path_join(o->arena, folder, inside);
		struct rk_error *err = rk_bolt_check_input(path);
		if (err) {
			rk_warn(o->job->carry.to.pool, "%s. It stays as it is", err->message);
			rk_error_free(err);
			continue;
		}
		char *name = rk_str_dup(o->arena, rk_str(inside));
		for (char *slash = name; (slash = strchr(slash, '/'));)
			*slash = '-';
		rk_push(o->arena, &o->variants, *variant);
		rk_push(o->arena, &o->modules,
			(struct module){path, rk_path_join(o->arena, o->job->output, inside),
					.name = name});
	}
	return o->modules.len ? NULL
			      : rk_error_new("%s holds nothing that BOLT can optimize", folder);
}

static struct rk_error *find_modules(struct optimizer *o)
{
	const char *path = o->job->carry.new.path;
	if (o->is_product)
		return find_product_modules(o);
	RK_TRY(rk_bolt_check_input(path));
	rk_push(o->arena, &o->modules,
		(struct module){path, o->job->output, .name = rk_path_base(path)});
	return rk_variants_add(o->arena, path, &o->variants);
}

// Whether the path, which need not exist, is the folder or lies in it.
static bool lies_in(struct rk_arena *arena, const char *path, const char *folder)
{
	for (path = rk_output_place_of(arena, rk_path_join(arena, ".", path)).path;
	     *path == '/' && path[1]; path = rk_path_join(arena, path, ".."))
		if (rk_is_same_file(path, folder))
			return true;
	return false;
}

static struct rk_error *check_outputs(const struct optimizer *o)
{
	const char *output = o->job->output, *new = o->job->carry.new.path, *keep = o->job->keep;
	if (o->is_product && (lies_in(o->arena, output, new) || lies_in(o->arena, new, output) ||
			      rk_is_file(output)))
		return rk_error_usage("for a product, -o takes a folder that lies apart from %s",
				      new);
	if (!o->is_product && !rk_is_written_whole(output))
		return rk_error_usage("-o takes a file here, since the result is a program");
	RK_CLEANUP(rk_output_close) struct rk_output probe = {0};
	RK_TRY(rk_output_open(rk_is_directory(output) ? rk_path_join(o->arena, output, "probe")
						      : rk_path_join(o->arena, ".", output),
			      &probe));
	if (keep && ((mkdir(keep, 0777) != 0 && errno != EEXIST) ||
		     access(rk_format(o->arena, "%s/.", keep), W_OK) != 0))
		return rk_error_errno("cannot write in %s", keep);
	return NULL;
}

static struct rk_error *check_carry(struct optimizer *o)
{
	const struct rk_carry_job *carry = &o->job->carry;
	struct rk_tree sources;
	RK_TRY(rk_build_sources(&carry->new, &sources));
	rk_each (hint, &carry->hints)
		if (access(*hint, R_OK) != 0)
			return rk_error_errno("%s", *hint);
	if (!carry->profiles.len)
		return carry->old.path ? rk_error_usage("--old goes with a profile of that build")
				       : NULL;
	RK_TRY(rk_profile_open(carry->profiles.data[0], &o->first));
	if (o->first.model != RK_MODEL_RECORDS && o->first.model != RK_MODEL_SNAPSHOT)
		return rk_profile_refusal(&o->first);
	return rk_carry_check(carry, &o->first);
}

// Adds up profiles of the module.
static struct rk_error *convert(const struct optimizer *o, const struct module *module,
				rk_names paths, const struct rk_file_format *format, const char *to)
{
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(to, &output));
	output.spares_inputs = true;
	struct rk_merge_job job = {
		rk_addends_of(o->arena, &paths, NULL), .build = o->job->carry.new,
		.to = {format, .stream = output.stream, .pool = o->job->carry.to.pool}};
	job.build.path = module->path;
	RK_TRY(rk_merge(&job));
	return rk_output_commit(&output);
}

// A module that the command does not run could not be checked, so it is not changed.
static struct rk_error *observe(struct optimizer *o)
{
	const char **seen = rk_arena_array(o->arena, const char *, o->modules.len);
	bool *ran = rk_arena_array(o->arena, bool, o->modules.len), any = false;
	for (uint32_t i = 0; i < o->modules.len; i++)
		ran[i] = o->variants.data[i].ran;
	RK_TRY(rk_observe(o->job->carry.to.pool, &o->judge, seen));
	for (uint32_t i = 0; i < o->modules.len; i++) {
		struct module *module = &o->modules.data[i];
		if (seen[i]) {
			module->counts = kept_file(o, module, ".command.fdata");
			RK_TRY(convert(o, module, (rk_names){&seen[i], 1, 1}, &rk_fdata,
				       module->counts));
		}
		if (seen[i] || (ran[i] && o->job->carry.profiles.len))
			module->profile = kept_file(o, module, ".fdata");
		else if (o->is_product)
			rk_warn(o->job->carry.to.pool,
				"the command ran no code of %s, so it stays as it is",
				module->path);
		any |= module->profile != NULL;
	}
	return any ? NULL
		   : rk_error_new(
			     "the command gave no profile of %s; give one that runs it for longer",
			     o->job->carry.new.path);
}

static rk_names own_profiles(const struct optimizer *o, const struct module *module)
{
	rk_names paths = {0};
	if (module->counts)
		rk_push(o->arena, &paths, module->counts);
	rk_each (hint, &o->job->carry.hints)
		rk_push(o->arena, &paths, *hint);
	return paths;
}

// The first time. The pack is for the next release.
static struct rk_error *use_own_profile(const struct optimizer *o, const struct module *module)
{
	RK_TRY(convert(o, module, own_profiles(o, module), &rk_fdata, module->profile));
	return o->job->keep ? convert(o, module, own_profiles(o, module), &rk_pack,
				      kept_file(o, module, ".rkp"))
			    : NULL;
}

static struct rk_error *carry(struct optimizer *o, const struct module *module)
{
	// A pool of its own gives the memory back before BOLT needs it.
	const struct rk_pool *outer = o->job->carry.to.pool;
	RK_CLEANUP(rk_pool_deinit) struct rk_pool pool;
	rk_pool_init(&pool, outer->num_workers, outer->progress);
	pool.warn = outer->warn;
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(module->profile, &output));
	output.spares_inputs = true;
	struct rk_carry_job job = o->job->carry;
	job.hints = own_profiles(o, module);
	job.to = (struct rk_writing){&rk_fdata, .stream = output.stream, .pool = &pool};
	RK_CLEANUP(rk_carried_close) struct rk_carried carried = {0};
	double started = rk_clock();
	RK_TRY(rk_carry_run(&job, &o->first, &carried));
	RK_TRY(rk_carried_require_some(&carried));
	RK_TRY(rk_profile_write(&job.to, &carried.profile, &job.new));
	carried.summary.seconds = rk_clock() - started;
	RK_TRY(o->job->carried(o->job, &carried));
	return rk_output_commit(&output);
}

static struct rk_error *run_bolt(struct optimizer *o, const struct module *module,
				 struct rk_variant *variant)
{
	const struct rk_optimize_job *job = o->job;
	const char *split =
		rk_output_place_of(o->arena, rk_format(o->arena, "%s.dwo",
						       rk_path_join(o->arena, ".", job->output)))
			.path;
	if (!o->split_debug.path && access(split, F_OK) != 0)
		rk_temporary_adopt(split, &o->split_debug);
	variant->candidate = work_file(o, module, ".bolt");
	return rk_bolt_run(&(struct rk_bolt_job){o->bolt, module->path, module->profile,
						 variant->candidate, job->bolt_flags,
						 work_file(o, module, ".input"), split,
						 kept_file(o, module, ".bolt.log"), job->announce});
}

static struct rk_error *write_module(const struct module *module, const char *optimized)
{
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_peek(optimized, &input));
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(module->output, &output));
	struct stat status;
	if (stat(module->path, &status) != 0 ||
	    fchmod(fileno(output.stream), status.st_mode & 0777) != 0)
		return rk_error_errno("cannot write %s", module->output);
	fwrite(input.bytes.data, 1, input.bytes.len, output.stream);
	return rk_output_commit(&output);
}

// A product is handed over whole, so that it runs where it lies.
static struct rk_error *write_result(struct optimizer *o)
{
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary unfinished = {0};
	if (o->is_product) {
		if (!rk_is_directory(o->job->output))
			rk_temporary_adopt(o->job->output, &unfinished);
		const char *argv[] = {"cp",
				      "--archive",
				      "--no-target-directory",
				      "--remove-destination",
				      "--",
				      rk_format(o->arena, "%s/.", o->job->carry.new.path),
				      o->job->output,
				      NULL};
		struct rk_run run;
		RK_TRY(rk_supervise(o->arena, &(struct rk_launch){.argv = argv}, &run));
		if (!rk_run_succeeded(&run))
			return rk_error_new("copying the product %s",
					    rk_run_failure(o->arena, &run));
	}
	for (uint32_t i = 0; i < o->modules.len; i++)
		if (o->modules.data[i].profile)
			RK_TRY(write_module(&o->modules.data[i], o->variants.data[i].candidate));
	rk_temporary_keep(&unfinished);
	rk_temporary_keep(&o->split_debug);
	return NULL;
}

struct rk_error *rk_optimize(struct rk_arena *arena, const struct rk_optimize_job *job,
			     struct rk_optimized *out)
{
	*out = (struct rk_optimized){0};
	RK_TRY(rk_build_require(&job->carry.new));
	RK_CLEANUP(close_optimizer)
	struct optimizer o = {arena, job, .is_product = rk_is_directory(job->carry.new.path)};
	RK_TRY(find_modules(&o));
	RK_TRY(check_carry(&o));
	RK_TRY(rk_bolt_find(arena, job->bolt, &o.bolt));
	RK_TRY(check_outputs(&o));
	RK_TRY(rk_temporary_make(&o.work));
	RK_TRY(rk_judge_open(&job->rules, &o.variants, &o.judge));

	job->announce("Running the command twice, to learn what it prints");
	RK_TRY(rk_judge_prepare(&o.judge));
	job->announce("Profiling the command");
	RK_TRY(observe(&o));
	if (job->carry.profiles.len)
		job->announce("Carrying the profile, with the command's as a hint");
	rk_each (module, &o.modules)
		if (module->profile)
			RK_TRY(job->carry.profiles.len ? carry(&o, module)
						       : use_own_profile(&o, module));
	for (uint32_t i = 0; i < o.modules.len; i++)
		if (o.modules.data[i].profile)
			RK_TRY(run_bolt(&o, &o.modules.data[i], &o.variants.data[i]));
	job->announce("Comparing the result with %s", job->carry.new.path);
	RK_TRY(rk_judge_compare(arena, &o.judge, &out->comparison));
	out->is_written = rk_comparison_passes(&out->comparison, &job->rules) &&
			  out->comparison.finding != RK_SLOWER;
	return out->is_written ? write_result(&o) : NULL;
}
