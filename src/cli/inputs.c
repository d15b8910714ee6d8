#include "cli/inputs.h"

#include "cli/samples.h"
#include "formats/pack.h"
#include "infer/load.h"

#include <unistd.h>

enum {
	DEFAULT_MIN_FIT = 90,
	QUIET_FIT = 99, // percent; profilers misplace a few records of the right build too
	MAX_NAMED = 5,	// files in one warning
};

double cli_min_fit(const struct cli_args *args)
{
	return cli_percent(args, FLAG_MIN_FIT, DEFAULT_MIN_FIT);
}

static enum rk_stage stage_named(const struct cli_args *args, const char *name)
{
	for (int stage = 0; stage < RK_NUM_STAGES; stage++)
		if (strcmp(name, rk_stage_names[stage]) == 0)
			return (enum rk_stage)stage;
	cli_usage_error(args, "no stage '%s'; --list-stages prints them", name);
}

static bool is_missing(const char *path)
{
	return strcmp(path, "-") != 0 && access(path, R_OK) != 0;
}

// A pipe cannot be looked into beforehand, so without --old it is taken for a pack. So is a missing
// file, where a pack would do: reading it then says what is wrong.
static bool takes_pack(const struct cli_args *args)
{
	const char *pack = NULL;
	rk_each (operand, &args->operands) {
		bool is_stream = strcmp(*operand, "-") == 0 ||
				 (!rk_is_file(*operand) && access(*operand, F_OK) == 0);
		if (rk_is_pack(*operand) || (is_stream && !cli_value(args, FLAG_OLD)))
			pack = *operand;
	}
	const char *first = args->operands.data[0];
	bool names_old = cli_value(args, FLAG_OLD) || cli_value(args, FLAG_OLD_SRC) ||
			 cli_value(args, FLAG_OLD_DEBUG) || cli_value(args, FLAG_OLD_REV);
	if (!pack && !names_old && is_missing(first))
		return true;
	if (!pack && !cli_value(args, FLAG_OLD))
		cli_usage_error(args,
				"--old BIN is required, since %s is not a pack as 'rekindle pack' "
				"writes it; if it is a gzip or zstd of one, decompress it",
				first);
	if (!pack)
		return false;
	if (args->operands.len > 1)
		cli_usage_error(args, "without --old, give one pack alone; carry each input, then "
				      "merge the results");
	if (names_old)
		cli_usage_error(args,
				"%s is a pack, which holds the old build; leave out --old, "
				"--old-src, --old-debug and --old-rev",
				pack);
	return true;
}

struct rk_debug_search cli_debug_search(const struct cli_args *args, enum cli_flag file)
{
	const cli_words *directories = &args->values[FLAG_DEBUG_DIR];
	rk_each (directory, directories)
		if (!rk_is_directory(*directory))
			cli_usage_error(args, "--debug-dir takes a directory, and '%s' is none",
					*directory);
	return (struct rk_debug_search){cli_value(args, file), directories->data, directories->len};
}

static rk_path_maps path_maps(struct cli_args *args, const char *sources)
{
	rk_path_maps maps = {0};
	rk_each (text, &args->values[FLAG_PATH_MAP]) {
		const char *sign = strchr(*text, '=');
		if (!sign || sign == *text)
			cli_usage_error(args, "--path-map takes FROM=TO, not '%s'", *text);
		if (!sources)
			cli_usage_error(args, "--path-map needs a source tree; give that too");
		rk_push(&args->arena, &maps,
			(struct rk_path_map){
				rk_str_dup(&args->arena,
					   (struct rk_str){*text, (size_t)(sign - *text)}),
				sign + 1});
	}
	return maps;
}

// The repository stands in for each tree that is not given as a directory.
static void choose_sources(const struct cli_args *args, bool packed, struct rk_carry_inputs *inputs)
{
	const char *repo = cli_value(args, FLAG_REPO);
	inputs->old_sources = cli_value(args, FLAG_OLD_SRC);
	inputs->new_sources = cli_value(args, FLAG_NEW_SRC);
	inputs->old_revision = cli_value(args, FLAG_OLD_REV);
	inputs->new_revision = cli_value(args, FLAG_NEW_REV);
	if (!repo && (inputs->old_revision || inputs->new_revision))
		cli_usage_error(args, "--old-rev and --new-rev need --repo DIR");
	if ((inputs->old_revision && inputs->old_sources) ||
	    (inputs->new_revision && inputs->new_sources))
		cli_usage_error(args,
				"give a build's sources as a directory or as a revision, not both");
	if (repo && !packed && !inputs->old_sources && !inputs->old_revision)
		cli_usage_error(args, "--repo needs --old-rev REV");
	if (inputs->old_revision)
		inputs->old_sources = repo;
	if (!inputs->new_sources)
		inputs->new_sources = repo;
	if (!packed && !inputs->old_sources != !inputs->new_sources)
		cli_usage_error(args, "give both --old-src and --new-src, or neither");
}

struct rk_carry_inputs cli_carry_inputs_before_build(struct cli_args *args)
{
	struct rk_carry_inputs inputs = {.profiles = args->operands.data,
					 .num_profiles = args->operands.len};
	bool packed = takes_pack(args);
	inputs.old_binary = cli_value(args, FLAG_OLD);
	inputs.new_binary = cli_value(args, FLAG_NEW);
	inputs.hints = args->values[FLAG_HINT].data;
	inputs.num_hints = args->values[FLAG_HINT].len;
	if (inputs.num_hints && !inputs.new_binary)
		cli_usage_error(args,
				"--hint is a profile of the new build, so give that as --new BIN");
	inputs.old_debug = cli_debug_search(args, FLAG_OLD_DEBUG);
	inputs.new_debug = cli_debug_search(args, FLAG_NEW_DEBUG);
	choose_sources(args, packed, &inputs);
	inputs.path_maps = path_maps(args, inputs.new_sources);
	inputs.min_fit_percent = cli_min_fit(args);
	const char *metric = cli_value(args, FLAG_SIMILARITY);
	if (metric && !rk_metric_parse(metric, &inputs.options.metric))
		cli_usage_error(args, "--similarity takes levenshtein, lcs or prefix, not '%s'",
				metric);
	rk_each (name, &args->values[FLAG_DISABLE])
		inputs.options.disabled[stage_named(args, *name)] = true;
	if (packed && inputs.options.disabled[RK_STAGE_REPAIR])
		cli_usage_error(
			args,
			"a pack is repaired when it is made, so that stage cannot be disabled");
	return inputs;
}

struct rk_carry_inputs cli_carry_inputs(struct cli_args *args)
{
	struct rk_carry_inputs inputs = cli_carry_inputs_before_build(args);
	cli_required(args, FLAG_NEW);
	return inputs;
}

void cli_first_close(struct cli_first *first)
{
	rk_profile_close(&first->file);
}

static struct rk_error *bind_first(void *context, struct rk_binary *binary, struct rk_flow *out)
{
	struct cli_first *first = context;
	struct rk_error *err = rk_flow_from_file(binary, &first->file, first->min_fit_percent, out);
	cli_first_close(first);
	return err;
}

struct rk_error *cli_open_first(const struct cli_args *args, struct rk_carry_inputs *inputs,
				struct cli_first *out)
{
	*out = (struct cli_first){{.path = inputs->profiles[0]}, inputs->min_fit_percent};
	if (!inputs->old_binary)
		return NULL;
	if (!inputs->new_sources && !rk_is_file(inputs->profiles[0]))
		cli_required(args, FLAG_NEW);
	if (inputs->num_profiles > 1 && !is_missing(inputs->profiles[0]) &&
	    !cli_is_samples_file(inputs->profiles[0]))
		return NULL;
	inputs->bind = bind_first;
	inputs->bind_context = out;
	RK_TRY(rk_profile_open(inputs->profiles[0], &out->file));
	if (inputs->new_binary || !inputs->new_sources || cli_wants_samples(args) ||
	    out->file.format != RK_FORMAT_FDATA)
		return NULL;
	// Before --new is asked for: this may be a compiler's profile that is empty or damaged.
	RK_SCRATCH scratch = {0};
	struct rk_records records;
	return rk_profile_records(&scratch, &out->file, &records);
}

static const char *name_some(struct rk_arena *arena, const char *const *names, uint32_t count)
{
	const char *text = names[0];
	for (uint32_t i = 1; i < count && i < MAX_NAMED; i++)
		text = rk_format(arena, "%s, %s", text, names[i]);
	return count > MAX_NAMED ? rk_format(arena, "%s and %u more", text, count - MAX_NAMED)
				 : text;
}

static void warn_of_debug(const struct rk_debug_gaps *gaps, uint32_t num_files, const char *binary)
{
	RK_SCRATCH scratch = {0};
	uint32_t splits = gaps->split_files.len;
	if (gaps->debug_file)
		cli_warn("%s, the debug file of %s, was not found, so only names and code were "
			 "matched; give its folder with --debug-dir",
			 gaps->debug_file, binary);
	else if (!num_files)
		cli_warn("%s has no debug information, so only names and code were matched; build "
			 "with -g",
			 binary);
	if (splits)
		cli_warn(
			"%u .dwo file%s of %s missing or unreadable, so inlined calls are unknown "
			"there: %s; keep .dwo files where they were compiled, or beside the binary",
			splits, splits == 1 ? "" : "s", binary,
			name_some(&scratch, gaps->split_files.data, splits));
}

void cli_warn_of_sources(const struct rk_source_file *files, uint32_t num_files, const char *binary,
			 const char *sources)
{
	RK_SCRATCH scratch = {0};
	cli_words missing = {0}, different = {0};
	bool found = false;
	for (uint32_t i = 0; i < num_files; i++) {
		found |= files[i].relative != NULL;
		if (files[i].missing)
			rk_push(&scratch, &missing, files[i].path);
		if (files[i].differs)
			rk_push(&scratch, &different, files[i].path);
	}
	if (num_files && sources && !found)
		cli_warn("%s holds none of the sources of %s, so they were not compared", sources,
			 binary);
	if (missing.len)
		cli_warn("%u source file%s of %s not found: %s; --path-map FROM=TO says where to "
			 "look",
			 missing.len, missing.len == 1 ? "" : "s", binary,
			 name_some(&scratch, missing.data, missing.len));
	if (different.len)
		cli_warn("%u source file%s changed since %s was compiled: %s; such files are not "
			 "used, so give the sources of that build",
			 different.len, different.len == 1 ? "" : "s", binary,
			 name_some(&scratch, different.data, different.len));
}

void cli_warn_of_misfit(double fit_percent, const char *binary)
{
	if (fit_percent < QUIET_FIT)
		cli_warn("%.1f%% of the profile's counts do not fit %s, and are lost; is that the "
			 "very build that was profiled?",
			 100 - fit_percent, binary);
}

void cli_warn_of_snapshot(const struct rk_snapshot *snapshot, const char *binary,
			  const char *sources)
{
	cli_warn_of_misfit(snapshot->fit_percent, binary);
	warn_of_debug(&snapshot->gaps, snapshot->num_files, binary);
	cli_warn_of_sources(snapshot->files, snapshot->num_files, binary, sources);
}

struct rk_error *cli_run_carry(struct cli_args *args, const struct rk_carry_inputs *inputs,
			       struct rk_carry *out)
{
	RK_TRY(rk_carry_run(&args->pool, inputs, out));
	if (out->old.has_sources && !inputs->new_sources)
		cli_warn("%s holds sources, but without --new-src they were not compared",
			 inputs->profiles[0]);
	if (!out->old.has_sources && inputs->new_sources)
		cli_warn("%s was packed without --src, so sources were not compared",
			 inputs->profiles[0]);
	cli_warn_of_snapshot(&out->old, inputs->old_binary ? inputs->old_binary : out->old.binary,
			     inputs->old_sources);
	const struct rk_line_side *new = &out->match.lines.new;
	struct rk_debug_gaps gaps = rk_program_gaps(out->new);
	warn_of_debug(&gaps, new->num_files, inputs->new_binary);
	cli_warn_of_sources(new->files, new->num_files, inputs->new_binary,
			    out->old.has_sources ? inputs->new_sources : NULL);
	return NULL;
}

struct rk_error *cli_open_sources(struct cli_args *args, struct rk_tree *out)
{
	const char *directory = cli_value(args, FLAG_SRC);
	return rk_tree_open_with(directory, NULL, path_maps(args, directory), out);
}

struct rk_error *cli_open_build(struct cli_args *args, enum rk_detail detail,
				struct rk_binary *binary, struct rk_tree *sources)
{
	const char *path = cli_required(args, FLAG_BINARY);
	struct rk_debug_search search = cli_debug_search(args, FLAG_DEBUG);
	if (sources)
		RK_TRY(cli_open_sources(args, sources));
	return rk_binary_open_with(&args->pool, path, detail, &search, binary);
}
