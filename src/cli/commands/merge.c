#include "ops/merge.h"
#include "cli/guard.h"
#include "cli/options.h"
#include "report/words.h"

static struct rk_error *list_inputs(struct cli_args *args, rk_addends *inputs)
{
	*inputs = rk_addends_of(&args->arena, &args->operands, NULL);
	rk_each (text, &args->values[FLAG_WEIGHTED_INPUT]) {
		struct rk_addend input;
		if (!rk_addend_parse(&args->arena, rk_str(*text), &input))
			cli_usage_error(
				args,
				"--weighted-input takes W,FILE with a whole W above 0, not '%s'",
				*text);
		rk_push(&args->arena, inputs, input);
	}
	if (!inputs->len && !cli_value(args, FLAG_INPUT_FILES))
		cli_usage_error(args, "expected %s", args->command->synopsis);
	rk_each (path, &args->values[FLAG_INPUT_FILES])
		RK_TRY(rk_addends_read(&args->arena, *path, inputs));
	rk_each (input, inputs)
		input->required = cli_guard_operand(args, input->path);
	return inputs->len
		       ? NULL
		       : rk_error_new("%s lists no profiles", cli_value(args, FLAG_INPUT_FILES));
}

static void tell_carried(const char *pack, double percent)
{
	RK_SCRATCH scratch = {0};
	fprintf(stderr, "Carried %.1f%% of %s\n", percent, rk_printable(&scratch, rk_str(pack)));
}

static struct rk_error *run(struct cli_args *args)
{
	cli_required(args, FLAG_OUTPUT);
	if ((cli_value(args, FLAG_NEW) || cli_value(args, FLAG_NEW_BUILD)) &&
	    cli_value(args, FLAG_BINARY))
		cli_usage_error(args, "give --binary for profiles or --new for packs, not both");
	if (cli_value(args, FLAG_NEW_SRC) && !cli_value(args, FLAG_NEW_BUILD))
		cli_required(args, FLAG_NEW);
	struct rk_merge_job job = {.skip_bad = cli_choice(args, FLAG_FAILURE_MODE,
							  (const char *[]){"any", "all", NULL}, 0),
				   .build = cli_build(args),
				   .new = cli_new_build(args),
				   .carried = tell_carried};
	RK_TRY(list_inputs(args, &job.inputs));
	RK_TRY(cli_open_outputs(args));
	job.to = cli_writing(args);
	RK_TRY(rk_merge(&job));
	return cli_commit(args);
}

const struct cli_command cli_merge = {
	.name = "merge",
	.summary = "add up profiles of one build, or packs of several",
	.synopsis = "PROFILE... -o OUT",
	.description =
		"Adds up profiles of one kind and writes fdata. Sums stop at 2^63 - 1. With "
		"--binary,\n"
		"each profile must fit that build, and may be in any format. Packs, also of "
		"different\n"
		"releases, are each carried onto the build that --new names. Profiles for a\n"
		"compiler keep their format, or take the one that --format names. Packs of\n"
		"instrumented profiles take --new-build in place of --new.",
	.example = "rekindle merge night.fdata --weighted-input 3,peak.fdata -o all.fdata",
	.flags = (const enum cli_flag[]){FLAG_WEIGHTED_INPUT, FLAG_INPUT_FILES, FLAG_FAILURE_MODE,
					 CLI_BINARY_FLAGS, FLAG_MIN_FIT, FLAG_NEW, FLAG_NEW_BUILD,
					 FLAG_NEW_SRC, FLAG_NEW_DEBUG, FLAG_PATH_MAP, FLAG_REPO,
					 FLAG_NEW_REV, FLAG_OUTPUT, CLI_FORMAT_FLAGS, FLAG_JOBS,
					 FLAG_END},
	.max_operands = UINT32_MAX,
	.run = run,
};
