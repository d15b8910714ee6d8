#include "ops/optimize.h"

#include "base/folder.h"
#include "bolt/bolt.h"
#include "bolt/input.h"
#include "formats/open.h"
#include "ops/carry_product.h"
#include "ops/convert.h"
#include "ops/observe.h"
#include "ops/product.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// A program or library to be optimized. It goes with the variant of the same index.
struct module {
	const char *path;
	const char *inside;  // of a product
	const char *name;    // in the names of its files
	const char *profile; // that BOLT reads, or NULL if the module stays as it is
	bool was_observed;
};

struct optimizer {
	struct rk_arena *arena;
	const struct rk_optimize_job *job;
	bool is_product;
	const char *bolt;
	rk_variants variants;
	RK_VEC(struct module) modules;
	struct rk_profile first; // of the old profiles, open
	rk_names observed;	 // the command's profiles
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
		bool is_hard_link = false;
		rk_each (known, &o->variants)
			is_hard_link |= rk_is_same_file(known->place, variant->place);
		if (!inside || is_hard_link)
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
		rk_push(o->arena, &o->modules, (struct module){path, inside, .name = name});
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
	rk_push(o->arena, &o->modules, (struct module){path, .name = rk_path_base(path)});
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

static const char *output_path(const struct optimizer *o)
{
	return rk_output_place_of(o->arena, rk_path_join(o->arena, ".", o->job->output)).path;
}

// An absolute name that is free, so that what an earlier result needs is not touched.
static const char *beside_output(const struct optimizer *o, const char *ending)
{
	const char *first = rk_format(o->arena, "%s%s", output_path(o), ending), *path = first;
	for (uint32_t number = 2; access(path, F_OK) == 0; number++)
		path = rk_format(o->arena, "%s%u", first, number);
	return path;
}

// The result is checked in the place of the new build, and may find other libraries in its own.
static void warn_of_search_paths(const struct optimizer *o)
{
	struct rk_pool *pool = o->job->carry.to.pool;
	const char *new = o->job->carry.new.path, *root = rk_path_real(o->arena, NULL, new);
	const char *home = rk_path_join(o->arena, root, "..");
	rk_each (variant, &o->variants) {
		const char *list = variant->search_path ?: "";
		if (o->is_product && strstr(list, root))
			rk_warn(pool,
				"%s looks for libraries in %s, so its copy uses the optimized ones "
				"only once the result takes the place of %s",
				variant->place, list, new);
		if (!o->is_product && strstr(list, "ORIGIN") &&
		    !rk_is_same_file(home, rk_path_join(o->arena, output_path(o), "..")))
			rk_warn(pool,
				"%s finds its libraries through %s, so the result must be put in "
				"%s to run",
				new, list, home);
	}
}

static struct rk_error *check_kept_files(const struct optimizer *o)
{
	rk_each (module, &o->modules)
		if (rk_was_read(kept_file(o, module, ".fdata")) ||
		    rk_was_read(kept_file(o, module, ".command.fdata")))
			return rk_error_usage("%s holds an input, which would be overwritten; give "
					      "--keep another folder",
					      o->job->keep);
	return NULL;
}

static struct rk_error *check_outputs(const struct optimizer *o)
{
	const char *output = o->job->output, *new = o->job->carry.new.path, *keep = o->job->keep;
	rk_names held = {0};
	if (o->is_product && access(output, F_OK) == 0)
		RK_TRY(rk_folder_list(o->arena, output, &held));
	if (o->is_product && (lies_in(o->arena, output, new) || held.len))
		return rk_error_usage("for a product, -o takes a new or empty folder outside %s",
				      new);
	if (!o->is_product && !rk_is_written_whole(output))
		return rk_error_usage("-o takes a file here, since the result is a program");
	RK_CLEANUP(rk_output_close) struct rk_output probe = {0};
	RK_TRY(rk_output_open(o->is_product ? beside_output(o, ".new") : output, &probe));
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
		return carry->old.path || carry->hints.len
			       ? rk_error_usage(
					 "--old and --hint go with a profile of the old build")
			       : NULL;
	bool is_product;
	RK_TRY(rk_first_profile(&carry->new, &carry->profiles, NULL, &o->first, &is_product));
	if (!o->first.path) // a folder of profiles
		return NULL;
	if (o->first.model != RK_MODEL_RECORDS && o->first.model != RK_MODEL_SNAPSHOT)
		return rk_profile_refusal(&o->first);
	struct rk_carry_job checked = *carry;
	if (is_product && !carry->old.path) // it may have a pack for each module
		checked.profiles.len = 1;
	return rk_carry_check(&checked, &o->first);
}

// `build` is the new build, or one of its modules.
static struct rk_error *convert(const struct optimizer *o, rk_names paths, const char *build,
				const struct rk_file_format *format, const char *to)
{
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(to, &output));
	output.spares_inputs = true;
	struct rk_conversion job = {
		paths, o->job->carry.new,
		.to = {format, .stream = output.stream, .pool = o->job->carry.to.pool}};
	job.build.path = build;
	job.build.modules = (rk_names){0};
	RK_TRY(rk_convert(&job, NULL));
	return rk_output_commit(&output);
}

// A module that the command does not run could not be checked, so it is not changed.
static struct rk_error *observe(struct optimizer *o)
{
	const struct rk_carry_job *carry = &o->job->carry;
	const char **seen = rk_arena_array(o->arena, const char *, o->modules.len);
	bool *ran = rk_arena_array(o->arena, bool, o->modules.len);
	for (uint32_t i = 0; i < o->modules.len; i++)
		ran[i] = o->variants.data[i].ran;
	struct rk_error *err = rk_observe(carry->to.pool, &o->judge, seen);
	if (err && !carry->profiles.len)
		return err;
	if (err)
		rk_warn(carry->to.pool, "the carry gets no hint, since %s", err->message);
	rk_error_free(err);
	for (uint32_t i = 0; i < o->modules.len; i++) {
		struct module *module = &o->modules.data[i];
		if (seen[i] || (ran[i] && carry->profiles.len))
			module->profile = kept_file(o, module, ".fdata");
		else if (o->is_product)
			rk_warn(carry->to.pool,
				"the command ran no code of %s, so it stays as it is",
				module->path);
		if (!seen[i])
			continue;
		module->was_observed = true;
		const char *counts = kept_file(o, module, ".command.fdata");
		RK_TRY(convert(o, (rk_names){&seen[i], 1, 1}, module->path, &rk_fdata, counts));
		// A product needs the files as they came, which tell what module they are of.
		rk_push(o->arena, &o->observed, o->is_product ? seen[i] : counts);
		if (!carry->profiles.len)
			RK_TRY(convert(o, (rk_names){&counts, 1, 1}, module->path, &rk_fdata,
				       module->profile));
	}
	return o->observed.len || carry->profiles.len
		       ? NULL
		       : rk_error_new("the command gave no profile of %s; give one that runs it "
				      "for longer",
				      carry->new.path);
}

// With no old profile, what is kept is a pack for the next release, and the page of the profile.
static struct rk_error *keep_first_profile(const struct optimizer *o)
{
	const struct rk_build *new = &o->job->carry.new;
	const char *name =
		rk_path_base(o->is_product ? rk_path_real(o->arena, NULL, new->path) : new->path);
	RK_TRY(convert(o, o->observed, new->path, &rk_pack,
		       rk_format(o->arena, "%s/%s.rkp", o->job->keep, name)));
	struct rk_show_job job = {o->observed, *new, .most_values = UINT32_MAX, .wants_page = true};
	RK_CLEANUP(rk_showing_close) struct rk_showing showing;
	RK_TRY(rk_show(o->job->carry.to.pool, &job, &showing));
	return o->job->report(o->job, NULL, &showing);
}

static struct rk_error *write_carried(const struct optimizer *o, struct rk_carried *whole,
				      struct module *module)
{
	struct rk_carried *carried =
		whole->modules.len ? rk_carried_module(whole, module->path) : whole;
	// What the old release never ran, or did not have, is known only from the command.
	if (!carried) {
		const char *counts = kept_file(o, module, ".command.fdata");
		if (module->was_observed)
			return convert(o, (rk_names){&counts, 1, 1}, module->path, &rk_fdata,
				       module->profile);
		module->profile = NULL;
		return NULL;
	}
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(module->profile, &output));
	output.spares_inputs = true;
	struct rk_writing to = {&rk_fdata, .stream = output.stream, .pool = whole->job->to.pool};
	RK_TRY(rk_profile_write(&to, &carried->profile, &carried->job->new));
	return rk_output_commit(&output);
}

static struct rk_error *carry(struct optimizer *o)
{
	// A pool of its own gives the memory back before BOLT needs it.
	const struct rk_pool *outer = o->job->carry.to.pool;
	RK_CLEANUP(rk_pool_deinit) struct rk_pool pool;
	rk_pool_init(&pool, outer->num_workers, outer->progress);
	pool.warn = outer->warn;
	struct rk_carry_job job = o->job->carry;
	job.to = (struct rk_writing){&rk_fdata, .pool = &pool};
	job.hints = o->observed;
	rk_each (hint, &o->job->carry.hints)
		rk_push(o->arena, &job.hints, *hint);
	RK_CLEANUP(rk_carried_close) struct rk_carried carried = {0};
	double started = rk_clock();
	RK_TRY(rk_carry_modules(&job, o->first.path ? &o->first : NULL, &carried));
	RK_TRY(rk_carried_require_some(&carried));
	rk_each (module, &o->modules)
		if (module->profile)
			RK_TRY(write_carried(o, &carried, module));
	carried.summary.seconds = rk_clock() - started;
	return o->job->report(o->job, &carried, NULL);
}

static struct rk_error *run_bolt(struct optimizer *o, const struct module *module,
				 struct rk_variant *variant)
{
	const struct rk_optimize_job *job = o->job;
	if (!o->split_debug.path)
		rk_temporary_adopt(beside_output(o, ".dwo"), &o->split_debug);
	const char *split = o->split_debug.path;
	variant->candidate = work_file(o, module, ".bolt");
	return rk_bolt_run(&(struct rk_bolt_job){o->bolt, module->path, module->profile,
						 variant->candidate, job->bolt_flags,
						 work_file(o, module, ".input"), split,
						 kept_file(o, module, ".bolt.log"), job->announce});
}

static struct rk_error *write_program(const struct optimizer *o)
{
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_peek(o->variants.data->candidate, &input));
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(o->job->output, &output));
	struct stat status;
	if (stat(o->modules.data->path, &status) != 0 ||
	    fchmod(fileno(output.stream), status.st_mode & 0777) != 0)
		return rk_error_errno("cannot write %s", o->job->output);
	fwrite(input.bytes.data, 1, input.bytes.len, output.stream);
	return rk_output_commit(&output);
}

// Makes the folders of a product's copy writable, and points its absolute links into the result.
static struct rk_error *settle_copy(const struct optimizer *o, const char *path, const char *root)
{
	struct stat status;
	char target[PATH_MAX] = "";
	if (lstat(path, &status) != 0)
		return rk_error_errno("%s", path);
	const char *inside = readlink(path, target, sizeof(target) - 1) > 0 && *target == '/'
				     ? rk_path_inside(root, rk_path_real(o->arena, NULL, target))
				     : NULL;
	if (inside && (unlink(path) != 0 ||
		       symlink(rk_path_join(o->arena, output_path(o), inside), path) != 0))
		return rk_error_errno("cannot write %s", path);
	if (!S_ISDIR(status.st_mode))
		return NULL;
	rk_names names = {0};
	chmod(path, (status.st_mode & 07777) | S_IRWXU);
	RK_TRY(rk_folder_list(o->arena, path, &names));
	rk_each (name, &names)
		RK_TRY(settle_copy(o, rk_path_join(o->arena, path, *name), root));
	return NULL;
}

// In place, so that its owner, mode and hard links stay.
static struct rk_error *overwrite(const char *path, const char *optimized)
{
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_peek(optimized, &input));
	struct stat status;
	FILE *file =
		stat(path, &status) == 0 && chmod(path, S_IRWXU) == 0 ? fopen(path, "we") : NULL;
	bool written =
		file && fwrite(input.bytes.data, 1, input.bytes.len, file) == input.bytes.len;
	written = file && fclose(file) == 0 && written && chmod(path, status.st_mode & 07777) == 0;
	return written ? NULL : rk_error_errno("cannot write %s", path);
}

// A product is handed over whole, so that it runs where it lies. It appears complete or not at all.
static struct rk_error *write_product(const struct optimizer *o)
{
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary copy = {0};
	rk_temporary_adopt(beside_output(o, ".new"), &copy);
	const char *root = rk_path_real(o->arena, NULL, o->job->carry.new.path);
	struct rk_run run;
	RK_TRY(rk_supervise(
		o->arena, &(struct rk_launch){.argv = RK_WORDS("cp", "--archive", root, copy.path)},
		&run));
	struct rk_error *err = settle_copy(o, copy.path, root);
	if (!rk_run_succeeded(&run)) {
		rk_error_free(err);
		return rk_error_new("copying the product %s", rk_run_failure(o->arena, &run));
	}
	RK_TRY(err);
	for (uint32_t i = 0; i < o->modules.len; i++)
		if (o->modules.data[i].profile)
			RK_TRY(overwrite(
				rk_path_join(o->arena, copy.path, o->modules.data[i].inside),
				o->variants.data[i].candidate));
	if (rename(copy.path, output_path(o)) != 0)
		return rk_error_errno("cannot write %s", o->job->output);
	rk_temporary_keep(&copy);
	return NULL;
}

static struct rk_error *write_result(struct optimizer *o)
{
	RK_TRY(o->is_product ? write_product(o) : write_program(o));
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
	warn_of_search_paths(&o);
	RK_TRY(rk_temporary_make(&o.work));
	RK_TRY(check_kept_files(&o));
	struct rk_rules rules = job->rules;
	rules.pursues_losses = true;
	RK_TRY(rk_judge_open(&rules, &o.variants, &o.judge));

	job->announce("Running the command twice, to learn what it prints");
	RK_TRY(rk_judge_prepare(&o.judge));
	if (o.judge.emulated && !job->carry.profiles.len)
		return rk_error_new(
			"%s runs in an emulator, which cannot be profiled; give a profile "
			"to carry, which may be of a build for this machine",
			o.judge.emulated);
	job->announce("Profiling the command");
	RK_TRY(observe(&o));
	if (job->carry.profiles.len) {
		job->announce("Carrying the profile%s",
			      o.observed.len ? ", with the command's as a hint" : "");
		RK_TRY(carry(&o));
	} else if (job->keep) {
		RK_TRY(keep_first_profile(&o));
	}
	for (uint32_t i = 0; i < o.modules.len; i++)
		if (o.modules.data[i].profile)
			RK_TRY(run_bolt(&o, &o.modules.data[i], &o.variants.data[i]));
	job->announce("Comparing the result with %s", job->carry.new.path);
	RK_TRY(rk_judge_compare(arena, &o.judge, &out->comparison));
	// What slows an emulator down says nothing about the real machine.
	out->is_written = rk_comparison_passes(&out->comparison, &job->rules) &&
			  (out->comparison.finding != RK_SLOWER || out->comparison.is_emulated);
	return out->is_written ? write_result(&o) : NULL;
}
