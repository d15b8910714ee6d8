#include "cli/options.h"
#include "report/modules.h"

static struct rk_error *run(struct cli_args *args)
{
	cli_required(args, FLAG_OUTPUT);
	RK_TRY(cli_open_outputs(args));
	struct rk_conversion job = {args->operands, cli_build(args), .to = cli_writing(args)};
	RK_TRY(rk_convert(&job, NULL));
	RK_TRY(cli_commit(args));
	rk_report_converted(stderr, &job);
	return NULL;
}

const struct cli_command cli_convert = {
	.name = "convert",
	.summary = "turn any profile into one for BOLT, a compiler or a linker",
	.synopsis = "PROFILE [--binary BIN] [--format FORMAT] -o OUT",
	.description =
		"Reads fdata, BOLT's YAML, raw recordings, pprof, and what perf writes or prints.\n"
		"Addresses need --binary, and so does every format but fdata. With it, plain\n"
		"samples become branch counts by inference. Addresses in a binary that BOLT wrote\n"
		"with --enable-bat become fdata for BOLT's input. A profile for clang or gcc\n"
		"converts to another such, with no binary. With a folder as --binary, -o is a\n"
		"folder that gets a file for each program and library.",
	.example = "perf script --show-mmap-events -F pid,ip,brstack |\n"
		   "      rekindle convert - --binary app -o app.fdata",
	.flags = (const enum cli_flag[]){CLI_BUILD_FLAGS, FLAG_MIN_FIT, FLAG_OUTPUT,
					 CLI_FORMAT_FLAGS, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
