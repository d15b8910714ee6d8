#include "cli/inputs.h"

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

struct rk_carry_inputs cli_carry_inputs(const struct cli_args *args)
{
	struct rk_carry_inputs inputs = {.profiles = args->operands.data,
					 .num_profiles = args->operands.len};
	inputs.old_binary = cli_required(args, FLAG_OLD);
	inputs.new_binary = cli_required(args, FLAG_NEW);
	inputs.old_sources = cli_value(args, FLAG_OLD_SRC);
	inputs.new_sources = cli_value(args, FLAG_NEW_SRC);
	inputs.min_fit_percent = cli_min_fit(args);
	if (!inputs.old_sources != !inputs.new_sources)
		cli_usage_error(args, "give both --old-src and --new-src, or neither");
	const char *metric = cli_value(args, FLAG_SIMILARITY);
	if (metric && !rk_metric_parse(metric, &inputs.options.metric))
		cli_usage_error(args, "--similarity takes levenshtein, lcs or prefix, not '%s'",
				metric);
	rk_each (name, &args->values[FLAG_DISABLE])
		inputs.options.disabled[stage_named(args, *name)] = true;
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

struct rk_error *cli_run_carry(struct cli_args *args, const struct rk_carry_inputs *inputs,
			       struct rk_carry *out)
{
	RK_TRY(rk_carry_run(&args->pool, inputs, out));
	warn_of_missing(&out->match.lines.old, inputs->old_binary, inputs->old_sources);
	warn_of_missing(&out->match.lines.new, inputs->new_binary, inputs->new_sources);
	return NULL;
}
