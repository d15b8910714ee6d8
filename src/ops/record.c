#include "ops/record.h"

#include "formats/fdata.h"
#include "model/place.h"
#include "ops/convert.h"
#include "record/choice.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static struct rk_error *try_output(const struct rk_record_outputs *outputs, const char *path)
{
	outputs->claim(outputs->context, path);
	if (!rk_is_written_whole(path) && !rk_is_directory(path))
		return NULL;
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	return rk_output_open(path, &output);
}

static struct rk_error *try_build(const struct rk_record_outputs *outputs)
{
	const struct rk_build *build = &outputs->build;
	if (outputs->modules.len > 1 &&
	    (build->path || build->debug.file || outputs->to.symbol_order))
		return rk_error_usage(
			"--binary, --debug and --symbol-order go with one --module at most");
	if (outputs->to.format == &rk_raw && (outputs->modules.len || build->path))
		return rk_error_usage("a raw recording holds every module and needs no binary; "
				      "leave out --module and --binary");
	if (build->path && rk_is_directory(build->path))
		return rk_error_usage(
			"%s is a folder; to profile a product, record with --format raw, and give "
			"that and the folder to 'rekindle pack' or 'rekindle convert'",
			build->path);
	const struct rk_file_format *format;
	RK_TRY(rk_result_format(&outputs->to,
				&(struct rk_profile){.records.placing = RK_AT_ADDRESSES}, &format));
	RK_TRY(rk_build_sources(build, &(struct rk_tree){0}));
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	return build->path ? rk_build_open(outputs->to.pool, build, RK_CODE_ONLY, &binary) : NULL;
}

// Fails if no profile in that format can come of the subject.
static struct rk_error *try_subject(const struct rk_record_outputs *outputs,
				    const struct rk_record_options *options,
				    const struct rk_subject *subject)
{
	RK_CLEANUP(rk_module_close) struct rk_module module;
	RK_TRY(rk_record_foresee(outputs->to.pool, options, subject, &module));
	const char *path = module.path;
	if (!path)
		return NULL;
	const struct rk_file_format *format = outputs->to.format;
	bool converts = format != &rk_fdata && !outputs->build.path;
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_subject_open_file(outputs->to.pool, options, &module,
				    converts ? rk_format_detail(format) : RK_AS_DEPLOYED, &binary));
	if (converts && format->model == RK_MODEL_LINES && !binary.debug_file.handle &&
	    !rk_elf_debug_section(&binary.elf, ".debug_info"))
		return rk_error_new(
			"%s has no debug information, which --format %s needs; build it with -g",
			path, format->name);
	return NULL;
}

static struct rk_error *suggest_raw(struct rk_error *cause)
{
	struct rk_error *err =
		cause ? rk_error_new("%s. Or record with --format raw, and convert that later",
				     cause->message)
		      : NULL;
	rk_error_free(cause);
	return err;
}

struct rk_error *rk_record_plan(struct rk_record_outputs *outputs,
				struct rk_record_options *options)
{
	struct rk_arena *arena = &rk_pool_caller(outputs->to.pool)->arena;
	const rk_names *modules = &outputs->modules;
	uint32_t count = options->num_subjects = RK_MAX(modules->len, 1);
	RK_TRY(try_build(outputs));
	options->binary = outputs->build.path;
	if (count > 1 && mkdir(outputs->path, 0777) != 0 && errno != EEXIST)
		return rk_error_errno("cannot make the folder %s", outputs->path);
	outputs->paths = rk_arena_array(arena, const char *, count);
	options->subjects = rk_arena_array(arena, struct rk_subject, count);
	for (uint32_t i = 0; i < count; i++) {
		struct rk_subject *subject = &options->subjects[i];
		subject->wanted = modules->len ? modules->data[i] : NULL;
		const char *path = outputs->paths[i] =
			count == 1 ? outputs->path
				   : rk_format(arena, "%s/%s.%s", outputs->path,
					       rk_path_base(modules->data[i]),
					       outputs->to.format->name);
		for (uint32_t k = 0; k < i; k++)
			if (strcmp(path, outputs->paths[k]) == 0)
				return rk_error_usage("two modules would both go to '%s'", path);
		RK_TRY(try_output(outputs, path));
		subject->is_raw = outputs->to.format == &rk_raw;
		if (!subject->is_raw)
			RK_TRY(suggest_raw(try_subject(outputs, options, subject)));
		// A stream cannot be written again and again.
		if (rk_is_written_whole(path)) {
			subject->checkpoint = outputs->to.format == &rk_fdata || subject->is_raw
						      ? path
						      : rk_format(arena, "%s.partial.fdata", path);
			outputs->claim(outputs->context, subject->checkpoint);
		}
	}
	return NULL;
}

static struct rk_error *write_records(const char *path, const struct rk_records *records)
{
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(path, &output));
	rk_fdata_write(output.stream, records);
	return rk_output_commit(&output);
}

static struct rk_error *convert(const struct rk_record_outputs *outputs, const char *path,
				const struct rk_module *module, struct rk_profile *profile)
{
	struct rk_conversion job = {{&path, 1, 1}, outputs->build, .to = outputs->to};
	if (!job.build.path && profile->records.placing == RK_AT_BLOCKS)
		return rk_error_new("BOLT wrote %s, so this format needs BOLT's input as --binary",
				    module->path);
	if (!job.build.path) {
		job.build.path = module->path;
		job.build.read_from = rk_module_source(&profile->arena, module);
	}
	if (job.to.format == &rk_fdata) {
		RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
		RK_TRY(rk_build_open(job.to.pool, &job.build, RK_CODE_ONLY, &binary));
		RK_TRY(rk_records_place(&profile->arena, &binary, &profile->records));
		return rk_records_require_fit(&binary, &profile->records,
					      job.build.min_fit_percent);
	}
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(path, &output));
	job.to.stream = output.stream;
	RK_TRY(rk_convert(&job, profile));
	return rk_output_commit(&output);
}

static struct rk_error *write_raw(struct rk_recording *recording, struct rk_subject *subject,
				  const char *path)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile = {.path = path};
	RK_TRY(rk_subject_addresses(&profile.arena, recording, subject, &profile.records));
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(path, &output));
	RK_TRY(rk_raw.write(&(struct rk_writing){.stream = output.stream}, &profile));
	return rk_output_commit(&output);
}

// For counts that cannot be had in the format asked for. Returns `cause`, with where they are if
// they were kept.
static struct rk_error *keep_raw(struct rk_recording *recording, const char *path,
				 struct rk_error *cause)
{
	struct rk_error *err = write_raw(recording, &(struct rk_subject){0}, path);
	struct rk_error *result =
		err ? rk_error_new("%s, and they could not be kept: %s", cause->message,
				   err->message)
		    : rk_error_new("%s. The counts are kept raw in %s; give that to 'rekindle "
				   "convert', with the same build and its symbols as --binary",
				   cause->message, path);
	rk_error_free(err);
	rk_error_free(cause);
	return result;
}

// Writes the counts of a module that was not asked for.
static void keep_apart(struct rk_pool *pool, struct rk_recording *recording, uint32_t module,
		       const char *path, const char *which)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_subject_close)
	struct rk_subject subject = {.is_fixed = true, .module = module};
	struct rk_records records;
	struct rk_error *err = rk_subject_records(&scratch, recording, &subject, &records);
	err = err ? keep_raw(recording, path, err) : write_records(path, &records);
	const char *name = recording->tally.modules.data[module - 1].path;
	if (err)
		rk_warn(pool, "%s%s ran: %s", which, name, err->message);
	else
		rk_warn(pool, "%s%s ran, and its profile is kept apart in %s", which, name, path);
	rk_error_free(err);
}

// A file that the user has not named replaces no other.
static const char *free_name(struct rk_pool *pool, const char *path)
{
	const char *name;
	uint32_t number = 0;
	do
		name = rk_format(&rk_pool_caller(pool)->arena, "%s.kept%u", path, ++number);
	while (access(name, F_OK) == 0);
	return name;
}

static void keep_other_builds(struct rk_pool *pool, struct rk_recording *recording, uint32_t module,
			      const char *path)
{
	const struct rk_module *modules = recording->tally.modules.data;
	for (uint32_t m = 0; m < recording->tally.modules.len; m++)
		if (m + 1 != module && modules[m].samples &&
		    strcmp(modules[m].path, modules[module - 1].path) == 0)
			keep_apart(pool, recording, m + 1, free_name(pool, path),
				   "another build of ");
}

// The run cannot be had again, so what it counted is kept in some form. Returns `cause`.
static struct rk_error *rescue(struct rk_pool *pool, struct rk_recording *recording,
			       const struct rk_subject *subject, const char *path,
			       struct rk_error *cause)
{
	uint32_t module = subject->module, busiest = rk_choose_busiest(&recording->tally);
	if (module && recording->tally.modules.data[module - 1].samples) {
		// Addresses replace no profile, be it a checkpoint or an earlier recording.
		const char *kept = rk_is_file(path) ? free_name(pool, path) : path;
		return keep_raw(recording, kept, cause);
	}
	if (busiest && subject->checkpoint && recording->options.num_subjects == 1)
		keep_apart(pool, recording, busiest, free_name(pool, path), "");
	return cause;
}

static struct rk_error *write_subject(struct rk_recording *recording,
				      const struct rk_record_outputs *outputs, uint32_t i)
{
	struct rk_subject *subject = &recording->options.subjects[i];
	struct rk_pool *pool = outputs->to.pool;
	bool is_fdata = outputs->to.format == &rk_fdata;
	const char *path = outputs->paths[i], *kept = is_fdata ? path : subject->checkpoint;
	if (subject->is_raw)
		return write_raw(recording, subject, path);
	RK_CLEANUP(rk_profile_close) struct rk_profile profile = {.path = path};
	struct rk_error *err =
		rk_subject_records(&profile.arena, recording, subject, &profile.records);
	if (subject->module && subject->checkpoint)
		keep_other_builds(pool, recording, subject->module, path);
	if (err)
		return rescue(pool, recording, subject, path, err);
	if (kept)
		RK_TRY(write_records(kept, &profile.records));
	if (is_fdata && !outputs->build.path)
		return NULL;
	const struct rk_module *module = &recording->tally.modules.data[subject->module - 1];
	err = convert(outputs, path, module, &profile);
	if (!err && kept && kept != path)
		unlink(kept);
	if (!err || !kept)
		return err;
	return keep_raw(recording, free_name(pool, path),
			rk_error_wrap(err, "fdata is kept in %s", kept));
}

struct rk_error *rk_record_write(const struct rk_record_outputs *outputs,
				 struct rk_recording *recording)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = recording->options.num_subjects;
	struct rk_error **errors = rk_arena_array(&scratch, struct rk_error *, count);
	for (uint32_t i = 0; i < count; i++)
		errors[i] = write_subject(recording, outputs, i);
	return rk_error_first(errors, count);
}

void rk_warn_of_gaps(struct rk_pool *pool, const struct rk_recording *r)
{
	for (uint32_t i = 0; i < r->options.num_subjects; i++) {
		const struct rk_subject *subject = &r->options.subjects[i];
		if (!subject->module)
			continue;
		const struct rk_module *module = &r->tally.modules.data[subject->module - 1];
		if (module->was_read && rk_module_was_replaced(module))
			rk_warn(pool,
				"%s was replaced or removed; the profile is of the build that ran "
				"first",
				module->path);
	}
	if (r->was_outlived)
		rk_warn(pool,
			"the command left processes running, and their further work is not in the "
			"profile. Keep a server in the foreground, or give --duration to follow "
			"it");
	if (r->confined)
		rk_warn(pool,
			"%u processes have a seccomp filter that forbids calls which sampling "
			"needs, so some threads may not have been sampled; --mode samples needs "
			"none",
			r->confined);
	else if (!r->tally.plain && r->tally.samples && rk_recording_has_gaps(r))
		rk_warn(pool,
			"only a part of the command's CPU time was sampled. Bursts miss static "
			"programs, unless --module gives their path, and those that are started "
			"with a cleared environment or as "
			"another user; --mode samples follows them");
	if (r->untraced)
		rk_warn(pool,
			"%u processes could not be traced, at least for a time, as under a "
			"debugger, after a change of user or with kernel.yama.ptrace_scope above "
			"0; record as root, or use --mode samples",
			r->untraced);
	if (r->tracer.was_lost)
		rk_warn(pool, "the process burst-tracer was killed, so sampling ended early");
	if (r->tracer.stays)
		rk_warn(pool,
			"a call that a stop cut short is blocked, so burst-tracer stays as process "
			"%d until that call ends",
			r->tracer.stays);
	if (r->tally.lost)
		rk_warn(pool, "%" PRIu64 " samples came too fast to be counted; lower --frequency",
			r->tally.lost);
	if (r->slow_threads)
		rk_warn(pool,
			"%u threads got no perf event, so they were sampled only as often as the "
			"kernel ticks; a higher --frequency needs kernel.perf_event_paranoid at 2 "
			"or less",
			r->slow_threads);
	if (r->cramped_threads)
		rk_warn(pool,
			"%u threads were not sampled, since their alternate signal stacks are too "
			"small; use --mode samples",
			r->cramped_threads);
	if (r->failed_threads)
		rk_warn(pool, "%u threads got no timer and were not sampled; raise 'ulimit -i'",
			r->failed_threads);
}
