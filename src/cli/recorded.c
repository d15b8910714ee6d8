#include "cli/recorded.h"

#include "cli/guard.h"
#include "cli/inputs.h"
#include "formats/fdata.h"
#include "formats/pack.h"
#include "infer/load.h"
#include "infer/repair.h"
#include "model/place.h"
#include "record/addresses.h"
#include "record/choice.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static struct rk_error *try_output(struct cli_args *args, const char *path)
{
	cli_guard_derived(args, path);
	if (!rk_is_written_whole(path) && !rk_is_directory(path))
		return NULL;
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	return rk_output_open(path, &output);
}

static struct rk_error *try_flags(struct cli_args *args, uint32_t num_subjects)
{
	static const enum cli_flag outputs[] = {FLAG_JSON, FLAG_SYMBOL_ORDER},
				   for_one[] = {FLAG_BINARY, FLAG_DEBUG, FLAG_SYMBOL_ORDER};
	for (size_t i = 0; i < RK_LENGTH(for_one); i++)
		if (num_subjects > 1 && cli_value(args, for_one[i]))
			cli_usage_error(args, "--binary, --debug and --symbol-order go with one "
					      "--module at most");
	for (size_t i = 0; i < RK_LENGTH(outputs); i++) {
		RK_CLEANUP(rk_output_close) struct rk_output output = {0};
		RK_TRY(cli_open_output(args, outputs[i], &output));
	}
	cli_min_fit(args);
	struct rk_tree sources;
	RK_TRY(cli_open_sources(args, &sources));
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	return cli_value(args, FLAG_BINARY) ? cli_open_build(args, RK_CODE_ONLY, &binary, NULL)
					    : NULL;
}

// Fails if no profile in that format can come of the file.
static struct rk_error *try_module(struct cli_args *args, const struct cli_recorded *outputs,
				   const char *path)
{
	const struct cli_format *format = outputs->format;
	bool converts = !outputs->is_fdata && !cli_value(args, FLAG_BINARY);
	enum rk_detail detail = !converts ? RK_AS_DEPLOYED
				: format  ? format->detail
					  : RK_WITH_DEBUG;
	struct rk_debug_search search = cli_debug_search(args, FLAG_DEBUG);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open_with(&args->pool, path, detail, &search, &binary));
	if (detail == RK_WITH_DEBUG && format && !format->write_with_order &&
	    !binary.debug_file.handle && !rk_elf_debug_section(&binary.elf, ".debug_info"))
		return rk_error_new(
			"%s has no debug information, which --format %s needs; build it "
			"with -g",
			path, format->name);
	return NULL;
}

struct rk_error *cli_recorded_plan(struct cli_args *args, struct rk_record_options *options,
				   struct cli_recorded *out)
{
	const char *output = cli_required(args, FLAG_OUTPUT), *name = cli_value(args, FLAG_FORMAT);
	const cli_words *modules = &args->values[FLAG_MODULE];
	uint32_t count = options->num_subjects = RK_MAX(modules->len, 1);
	bool packs = name && strcmp(name, "pack") == 0;
	if (packs && cli_value(args, FLAG_SYMBOL_ORDER))
		cli_usage_error(args, "--symbol-order goes with --format propeller");
	*out = (struct cli_recorded){packs ? NULL : cli_format(args, "fdata"),
				     !name || strcmp(name, "fdata") == 0,
				     rk_arena_array(&args->arena, const char *, count)};
	RK_TRY(try_flags(args, count));
	if (count > 1 && mkdir(output, 0777) != 0 && errno != EEXIST)
		return rk_error_errno("cannot make the folder %s", output);
	options->subjects = rk_arena_array(&args->arena, struct rk_subject, count);
	for (uint32_t i = 0; i < count; i++) {
		struct rk_subject *subject = &options->subjects[i];
		subject->wanted = modules->len ? modules->data[i] : NULL;
		const char *path = out->paths[i] =
			count == 1
				? output
				: rk_format(&args->arena, "%s/%s.%s", output,
					    rk_path_base(modules->data[i]), name ? name : "fdata");
		for (uint32_t k = 0; k < i; k++)
			if (strcmp(path, out->paths[k]) == 0)
				cli_usage_error(args, "two modules would both go to '%s'", path);
		RK_TRY(try_output(args, path));
		const char *module = rk_record_foresee(&args->arena, options, subject);
		if (module)
			RK_TRY(try_module(args, out, module));
		// A stream cannot be written again and again.
		if (rk_is_written_whole(path))
			subject->checkpoint =
				out->is_fdata ? path
					      : rk_format(&args->arena, "%s.partial.fdata", path);
		if (subject->checkpoint)
			cli_guard_derived(args, subject->checkpoint);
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

static struct rk_error *write_pack(struct cli_args *args, const struct rk_flow *flow, FILE *stream)
{
	struct rk_tree sources;
	RK_TRY(cli_open_sources(args, &sources));
	struct rk_snapshot snapshot;
	RK_TRY(rk_snapshot_take(flow, &sources, &snapshot));
	cli_warn_of_snapshot(&snapshot, flow->program->path, sources.directory);
	return rk_pack_write(&args->pool, &snapshot, stream);
}

static struct rk_error *convert(struct cli_args *args, const struct cli_recorded *outputs,
				const char *path, const struct rk_module *module,
				struct rk_records *records)
{
	const char *given = cli_value(args, FLAG_BINARY);
	if (!given && records->placing == RK_AT_BLOCKS)
		return rk_error_new("BOLT wrote %s, so this format needs BOLT's input as --binary",
				    module->path);
	if (!given && rk_module_was_replaced(module))
		return rk_error_new(
			"%s is another build now, so this format needs the earlier one as --binary",
			module->path);
	struct rk_debug_search search = cli_debug_search(args, FLAG_DEBUG);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open_with(&args->pool, given ? given : module->path,
				   outputs->format ? outputs->format->detail : RK_WITH_DEBUG,
				   &search, &binary));
	RK_TRY(rk_records_place(&args->arena, &binary, records));
	if (outputs->is_fdata)
		return rk_records_require_fit(&binary, records, cli_min_fit(args));
	struct rk_flow flow;
	RK_TRY(rk_flow_from_records(&binary, records, cli_min_fit(args), &flow));
	rk_repair(&flow);
	RK_CLEANUP(cli_result_close) struct cli_result result = {0};
	RK_TRY(rk_output_open(path, &result.profile));
	RK_TRY(cli_open_output(args, FLAG_SYMBOL_ORDER, &result.symbol_order));
	RK_TRY(outputs->format ? cli_result_write(args, &result, outputs->format, &flow)
			       : write_pack(args, &flow, result.profile.stream));
	return cli_commit((struct rk_output *[]){&result.profile, &result.symbol_order}, 2);
}

// For counts that cannot be given symbols. Returns `cause`, with where they are if they were kept.
static struct rk_error *keep_addresses(struct rk_recording *recording, uint32_t module,
				       const char *path, struct rk_error *cause)
{
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	struct rk_error *err = rk_output_open(path, &output);
	err = err ? err : rk_addresses_write(output.stream, &recording->tally, module);
	err = err ? err : rk_output_commit(&output);
	struct rk_error *result =
		err ? rk_error_new("%s, and they could not be kept: %s", cause->message,
				   err->message)
		    : rk_error_new(
			      "%s. The counts are kept by address in %s; give that to 'rekindle "
			      "convert', with the same build and its symbols as --binary",
			      cause->message, path);
	rk_error_free(err);
	rk_error_free(cause);
	return result;
}

// Writes the counts of a module that was not asked for.
static void keep_apart(struct rk_recording *recording, uint32_t module, const char *path,
		       const char *which)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_subject_close)
	struct rk_subject subject = {.is_fixed = true, .module = module};
	struct rk_records records;
	struct rk_error *err = rk_subject_records(&scratch, recording, &subject, &records);
	err = err ? keep_addresses(recording, module, path, err) : write_records(path, &records);
	const char *name = recording->tally.modules.data[module - 1].path;
	if (err)
		cli_warn("%s%s ran: %s", which, name, err->message);
	else
		cli_warn("%s%s ran, and its profile is kept apart in %s", which, name, path);
	rk_error_free(err);
}

// A file that the user has not named replaces no other.
static const char *free_name(struct cli_args *args, const char *path)
{
	const char *name;
	uint32_t number = 0;
	do
		name = rk_format(&args->arena, "%s.kept%u", path, ++number);
	while (access(name, F_OK) == 0);
	return name;
}

static void keep_other_builds(struct cli_args *args, struct rk_recording *recording,
			      uint32_t module, const char *path)
{
	const struct rk_module *modules = recording->tally.modules.data;
	for (uint32_t m = 0; m < recording->tally.modules.len; m++)
		if (m + 1 != module && modules[m].samples &&
		    strcmp(modules[m].path, modules[module - 1].path) == 0)
			keep_apart(recording, m + 1, free_name(args, path), "another build of ");
}

// The run cannot be had again, so what it counted is kept in some form. Returns `cause`.
static struct rk_error *rescue(struct cli_args *args, struct rk_recording *recording,
			       const struct rk_subject *subject, const char *path,
			       struct rk_error *cause)
{
	uint32_t module = subject->module, busiest = rk_choose_busiest(&recording->tally);
	if (module && recording->tally.modules.data[module - 1].samples) {
		// Addresses replace no profile, be it a checkpoint or an earlier recording.
		const char *kept = rk_is_file(path) ? free_name(args, path) : path;
		return keep_addresses(recording, module, kept, cause);
	}
	if (busiest && subject->checkpoint && recording->options.num_subjects == 1)
		keep_apart(recording, busiest, free_name(args, path), "");
	return cause;
}

static struct rk_error *write_subject(struct cli_args *args, struct rk_recording *recording,
				      const struct cli_recorded *outputs, uint32_t i)
{
	struct rk_subject *subject = &recording->options.subjects[i];
	const char *path = outputs->paths[i],
		   *kept = outputs->is_fdata ? path : subject->checkpoint;
	struct rk_records records;
	struct rk_error *err = rk_subject_records(&args->arena, recording, subject, &records);
	if (subject->module && subject->checkpoint)
		keep_other_builds(args, recording, subject->module, path);
	if (err)
		return rescue(args, recording, subject, path, err);
	if (kept)
		RK_TRY(write_records(kept, &records));
	if (outputs->is_fdata && !cli_value(args, FLAG_BINARY))
		return NULL;
	const struct rk_module *module = &recording->tally.modules.data[subject->module - 1];
	err = convert(args, outputs, path, module, &records);
	if (!err && kept && kept != path)
		unlink(kept);
	return kept ? rk_error_wrap(err, "the counts are kept in %s", kept) : err;
}

struct rk_error *cli_recorded_write(struct cli_args *args, struct rk_recording *recording,
				    const struct cli_recorded *outputs)
{
	uint32_t count = recording->options.num_subjects;
	struct rk_error **errors = rk_arena_array(&args->arena, struct rk_error *, count);
	for (uint32_t i = 0; i < count; i++)
		errors[i] = write_subject(args, recording, outputs, i);
	return rk_error_first(errors, count);
}
