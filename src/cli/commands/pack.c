#include "formats/pack.h"

#include "cli/inputs.h"

static struct rk_error *run(struct cli_args *args)
{
	cli_required(args, FLAG_OUTPUT);
	double min_fit = cli_min_fit(args);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	struct rk_tree sources;
	RK_TRY(cli_open_build(args, RK_WITH_DEBUG, &binary, &sources));
	struct rk_carry_inputs inputs = {.profiles = args->operands.data,
					 .num_profiles = args->operands.len,
					 .min_fit_percent = min_fit};
	struct rk_snapshot snapshot;
	RK_TRY(rk_carry_snapshot(&binary, &sources, &inputs, &snapshot));
	cli_warn_of_snapshot(&snapshot, binary.elf.path, sources.directory);

	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &output));
	RK_TRY(rk_pack_write(&args->pool, &snapshot, output.stream));
	RK_TRY(cli_commit((struct rk_output *[]){&output}, 1));
	uint32_t functions = 0, files = 0;
	for (uint32_t f = 0; f < snapshot.num_functions; f++)
		functions += snapshot.functions[f].body != NULL;
	for (uint32_t file = 0; file < snapshot.num_files; file++)
		files += snapshot.files[file].relative != NULL;
	fprintf(stderr, "Packed %u function%s that ran, with lines of %u source file%s.\n",
		functions, functions == 1 ? "" : "s", files, files == 1 ? "" : "s");
	return NULL;
}

const struct cli_command cli_pack = {
	.name = "pack",
	.summary = "store a profile with all that carrying it needs",
	.synopsis = "PROFILE... --binary BIN [--src DIR] -o OUT",
	.description =
		"Stores a profile with what matching needs of its build. 'carry', 'check' and\n"
		"'explain' take the pack in place of the profile, --old and --old-src. With "
		"--src,\n"
		"the pack holds the source lines of every function that ran.",
	.example = "rekindle pack app.fdata --binary old/app --src old -o app.rkp",
	.flags = (const enum cli_flag[]){CLI_BUILD_FLAGS, FLAG_MIN_FIT, FLAG_OUTPUT, FLAG_JOBS,
					 FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
