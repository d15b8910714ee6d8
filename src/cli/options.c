#include "cli/options.h"

#include "formats/table.h"

enum {
	DEFAULT_MIN_FIT = 90 // percent
};

static rk_path_maps path_maps(struct cli_args *args, const char *sources)
{
	rk_path_maps maps = {0};
	rk_each (text, &args->values[FLAG_PATH_MAP]) {
		const char *sign = strchr(*text, '=');
		if (!sign || sign == *text)
			cli_usage_error(args, "--path-map takes FROM=TO, not '%s'", *text);
		if (!sources)
			cli_usage_error(args, "--path-map needs a source tree; give that too");
		const char *from =
			rk_str_dup(&args->arena, (struct rk_str){*text, (size_t)(sign - *text)});
		rk_push(&args->arena, &maps, (struct rk_path_map){from, sign + 1});
	}
	return maps;
}

// A revision has its sources in the repository.
static struct rk_build build_of(const struct cli_args *args, enum cli_flag binary,
				enum cli_flag notes, enum cli_flag debug, enum cli_flag sources,
				enum cli_flag revision)
{
	const rk_names *folders = &args->values[FLAG_DEBUG_DIR];
	rk_each (folder, folders)
		if (!rk_is_directory(*folder))
			cli_usage_error(args, "--debug-dir takes a directory, and '%s' is none",
					*folder);
	if (cli_value(args, revision) && !cli_value(args, FLAG_REPO))
		cli_usage_error(args, "--old-rev and --new-rev need --repo DIR");
	if (cli_value(args, revision) && cli_value(args, sources))
		cli_usage_error(args,
				"give a build's sources as a directory or as a revision, not both");
	return (struct rk_build){
		cli_flag_name(binary),
		cli_value(args, binary),
		{cli_value(args, debug), folders->data, .num_directories = folders->len},
		cli_value(args, cli_value(args, revision) ? FLAG_REPO : sources),
		cli_value(args, revision),
		.min_fit_percent = cli_percent(args, FLAG_MIN_FIT, DEFAULT_MIN_FIT),
		.notes = cli_value(args, notes),
		.notes_flag = cli_flag_name(notes),
		.modules = args->values[FLAG_MODULE]};
}

struct rk_build cli_build(struct cli_args *args)
{
	struct rk_build build =
		build_of(args, FLAG_BINARY, FLAG_BUILD_DIR, FLAG_DEBUG, FLAG_SRC, FLAG_END);
	if (!cli_value(args, FLAG_NEW) && !cli_value(args, FLAG_NEW_BUILD))
		build.path_maps = path_maps(args, build.sources);
	return build;
}

struct rk_build cli_new_build(struct cli_args *args)
{
	struct rk_build build = build_of(args, FLAG_NEW, FLAG_NEW_BUILD, FLAG_NEW_DEBUG,
					 FLAG_NEW_SRC, FLAG_NEW_REV);
	build.sources = build.sources ?: cli_value(args, FLAG_REPO);
	build.path_maps = path_maps(args, build.sources);
	return build;
}

static enum rk_gcc compiler_version(const struct cli_args *args)
{
	const char *version = cli_value(args, FLAG_COMPILER_VERSION);
	uint64_t major = 0;
	if (version &&
	    (!rk_str_to_number((struct rk_str){version, strcspn(version, ".")}, 10, &major) ||
	     !rk_gcc_of_release(major)))
		cli_usage_error(args,
				"--compiler-version takes a release of gcc from 12 on, as 'gcc "
				"-dumpversion' prints it, not '%s'",
				version);
	return version ? rk_gcc_of_release(major) : RK_NOT_GCC;
}

struct rk_writing cli_writing(struct cli_args *args)
{
	rk_names names = {0};
	for (const struct rk_file_format *const *row = rk_formats; *row; row++)
		if ((*row)->write)
			rk_push(&args->arena, &names, (*row)->name);
	rk_push(&args->arena, &names, NULL);
	uint32_t chosen = cli_choice(args, FLAG_FORMAT, names.data, RK_NONE);
	return (struct rk_writing){chosen == RK_NONE ? NULL : rk_format_named(names.data[chosen]),
				   compiler_version(args),
				   cli_stream(args, FLAG_OUTPUT),
				   cli_stream(args, FLAG_SYMBOL_ORDER),
				   &args->pool,
				   .output = &args->outputs[FLAG_OUTPUT],
				   .folder = args->folder.path ? &args->folder : NULL};
}

static enum rk_stage stage_named(const struct cli_args *args, const char *name)
{
	for (int stage = 0; stage < RK_NUM_STAGES; stage++)
		if (strcmp(name, rk_stage_names[stage]) == 0)
			return (enum rk_stage)stage;
	cli_usage_error(args, "no stage '%s'; --list-stages prints them", name);
}

struct rk_carry_job cli_carry_job(struct cli_args *args)
{
	struct rk_carry_job job = {args->operands, args->values[FLAG_HINT],
				   build_of(args, FLAG_OLD, FLAG_OLD_BUILD, FLAG_OLD_DEBUG,
					    FLAG_OLD_SRC, FLAG_OLD_REV),
				   cli_new_build(args), .to = cli_writing(args)};
	job.old.path_maps = job.new.path_maps;
	job.to.reads_counters_off =
		job.new.path &&job.new.notes &&job.to.format &&job.to.format->model ==
		RK_MODEL_COUNTERS;
	if (job.hints.len && !rk_build_name(&job.new))
		cli_usage_error(args, "--hint is a profile of the new build, so give that as --new "
				      "BIN or --new-build DIR");
	if (rk_build_name(&job.old) && !job.old.sources && cli_value(args, FLAG_REPO))
		cli_usage_error(args, "--repo needs --old-rev REV");
	if (rk_build_name(&job.old) && !job.old.sources != !job.new.sources)
		cli_usage_error(args, "give both --old-src and --new-src, or neither");
	const char *metric = cli_value(args, FLAG_SIMILARITY);
	if (metric && !rk_metric_parse(metric, &job.options.metric))
		cli_usage_error(args, "--similarity takes levenshtein, lcs or prefix, not '%s'",
				metric);
	rk_each (name, &args->values[FLAG_DISABLE])
		job.options.disabled[stage_named(args, *name)] = true;
	return job;
}

struct rk_study_options cli_study(const struct cli_args *args)
{
	enum {
		DEFAULT_MIN_CALLS = 2,
		DEFAULT_MIN_INVARIANCE = 90, // percent
	};
	return (struct rk_study_options){
		cli_count(args, FLAG_MIN_CALLS, 1, UINT32_MAX, DEFAULT_MIN_CALLS),
		cli_percent(args, FLAG_MIN_INVARIANCE, DEFAULT_MIN_INVARIANCE),
		!cli_value(args, FLAG_MIN_CALLS)};
}
