#include "cli/inputs.h"

#include "profile/pack.h"

#include <unistd.h>

enum {
	DEFAULT_MIN_FIT = 90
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

// A pipe cannot be looked into beforehand, so without --old it is taken for a pack.
static bool takes_pack(const struct cli_args *args)
{
	const char *pack = NULL;
	rk_each (operand, &args->operands) {
		bool is_stream = strcmp(*operand, "-") == 0 ||
				 (!rk_is_file(*operand) && access(*operand, F_OK) == 0);
		if (rk_is_pack(*operand) || (is_stream && !cli_value(args, FLAG_OLD)))
			pack = *operand;
	}
	if (!pack && !cli_value(args, FLAG_OLD))
		cli_usage_error(args, "--old BIN is required, since %s %s", args->operands.data[0],
				rk_is_file(args->operands.data[0]) ? "is not a pack"
								   : "does not exist as a pack");
	if (!pack)
		return false;
	if (args->operands.len > 1)
		cli_usage_error(args, "without --old, give one pack alone; carry each input, then "
				      "merge the results");
	if (cli_value(args, FLAG_OLD) || cli_value(args, FLAG_OLD_SRC) ||
	    cli_value(args, FLAG_OLD_DEBUG) || cli_value(args, FLAG_OLD_REV))
		cli_usage_error(args,
				"%s is a pack, which holds the old build; leave out --old, "
				"--old-src, --old-debug and --old-rev",
				pack);
	return true;
}

struct rk_carry_inputs cli_carry_inputs(const struct cli_args *args)
{
	struct rk_carry_inputs inputs = {.profiles = args->operands.data,
					 .num_profiles = args->operands.len};
	bool packed = takes_pack(args);
	inputs.old_binary = cli_value(args, FLAG_OLD);
	inputs.new_binary = cli_required(args, FLAG_NEW);
	inputs.old_sources = cli_value(args, FLAG_OLD_SRC);
	inputs.new_sources = cli_value(args, FLAG_NEW_SRC);
	inputs.min_fit_percent = cli_min_fit(args);
	if (!packed && !inputs.old_sources != !inputs.new_sources)
		cli_usage_error(args, "give both --old-src and --new-src, or neither");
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

static void warn_of_missing(const struct rk_line_side *side, const char *binary,
			    const char *sources)
{
	bool found = false;
	for (uint32_t file = 0; file < side->num_files; file++)
		found |= side->files[file].relative != NULL;
	if (!side->num_files)
		cli_warn("%s has no debug information, so only names and code were matched; build "
			 "with -g",
			 binary);
	else if (sources && !found)
		cli_warn("%s holds none of the sources of %s, so they were not compared", sources,
			 binary);
}

void cli_warn_of_snapshot(const struct rk_snapshot *snapshot, const char *binary,
			  const char *sources)
{
	warn_of_missing(
		&(struct rk_line_side){.num_files = snapshot->num_files, .files = snapshot->files},
		binary, sources);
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
	warn_of_missing(&out->match.lines.new, inputs->new_binary,
			out->old.has_sources ? inputs->new_sources : NULL);
	return NULL;
}

struct rk_error *cli_open_build(struct cli_args *args, enum rk_detail detail,
				struct rk_binary *binary, struct rk_tree *sources)
{
	const char *path = cli_required(args, FLAG_BINARY);
	if (sources)
		RK_TRY(rk_tree_open(cli_value(args, FLAG_SRC), sources));
	return rk_binary_open(&args->pool, path, detail, binary);
}
