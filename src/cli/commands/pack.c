#include "cli/options.h"
#include "report/modules.h"

static struct rk_error *run(struct cli_args *args)
{
	cli_required(args, FLAG_OUTPUT);
	RK_TRY(cli_open_outputs(args));
	struct rk_conversion job = {args->operands, cli_build(args), .to = cli_writing(args)};
	job.to.format = &rk_pack;
	RK_TRY(rk_convert(&job, NULL));
	RK_TRY(cli_commit(args));
	fprintf(stderr, "Packed %u function%s that ran, with lines of %u source file%s.\n",
		job.packed_functions, job.packed_functions == 1 ? "" : "s", job.packed_files,
		job.packed_files == 1 ? "" : "s");
	rk_report_converted(stderr, &job);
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
		"the pack holds the source lines of every function that ran. An instrumented\n"
		"profile takes --build-dir in place of --binary. A folder as --binary gives one\n"
		"pack of all its programs and libraries.",
	.example = "rekindle pack app.fdata --binary old/app --src old -o app.rkp",
	.flags = (const enum cli_flag[]){CLI_BUILD_FLAGS, FLAG_MIN_FIT, FLAG_OUTPUT, FLAG_JOBS,
					 FLAG_END},
	.min_operands = 1,
	.max_operands = UINT32_MAX,
	.run = run,
};
