#include "cli/cli.h"

#include "base/process.h"
#include "cli/guard.h"
#include "cli/tune.h"
#include "report/words.h"
#include "trial/supervisor.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const struct cli_command *const commands[] = {
#define CLI_COMMAND(name) &cli_##name,
#include "commands.inc"
};

static void print_overview(FILE *stream)
{
	fputs("Usage: rekindle COMMAND [ARGUMENT]...\n\n"
	      "Moves the profile of one build onto the next, for profile-guided "
	      "optimization.\n\nCommands:\n",
	      stream);
	for (size_t i = 0; i < RK_LENGTH(commands); i++)
		fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fprintf(stream,
		"\nExample:\n  %s\n\n'rekindle COMMAND --help' describes a command, and 'rekindle "
		"--version' prints the version.\n"
		"Exit status: 0 done, 1 error, 2 wrong usage, 3 a threshold was missed or a "
		"build is worse.\n",
		cli_optimize.example);
}

static const struct cli_command *find_command(const char *name)
{
	for (size_t i = 0; i < RK_LENGTH(commands); i++)
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i];
	return NULL;
}

static void out_of_memory(void)
{
	fputs("rekindle: out of memory\n", stderr);
	rk_output_abandon_all();
	_exit(CLI_ERROR);
}

static void end_by_signal(int number)
{
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-msc54-cpp,cert-sig30-c): it kills and waits
	rk_supervisor_abandon();
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-msc54-cpp,cert-sig30-c): it only calls unlink
	rk_output_abandon_all();
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-msc54-cpp,cert-sig30-c): it only forks
	rk_temporary_abandon_all();
	signal(number, SIG_DFL);
	raise(number);
}

static void clean_up_on_early_end(void)
{
	static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
	atexit(rk_output_abandon_all);
	// What the caller ignores, as nohup does, stays ignored.
	for (size_t i = 0; i < RK_LENGTH(numbers); i++)
		if (signal(numbers[i], SIG_IGN) != SIG_IGN)
			signal(numbers[i], end_by_signal);
}

static enum cli_status run_command(const struct cli_command *command, int argc, char **argv)
{
	// Static, so that what it holds is still reachable when a usage error ends the run.
	static struct cli_args args;
	args = (struct cli_args){.command = command, .started = rk_clock()};
	(command->parse ? command->parse : cli_parse)(&args, argc, argv);
	cli_guard(&args, argc, argv);
	rk_pool_init(&args.pool, cli_count(&args, FLAG_JOBS, 1, UINT16_MAX, 0), cli_progress());
	args.pool.warn = cli_warn;
	struct rk_error *err = command->run(&args);
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		rk_output_close(&args.outputs[flag]);
	rk_folder_output_close(&args.folder);
	if (!err)
		return args.status;
	if (err->is_usage)
		cli_usage_error(&args, "%s", rk_printable(&args.arena, rk_str(err->message)));
	cli_print_error(err);
	rk_error_free(err);
	return CLI_ERROR;
}

static enum cli_status dispatch(int argc, char **argv)
{
	if (cli_tune_run) // this is rekindle-tune
		return run_command(&cli_tune, argc, argv);
	if (argc < 2) {
		print_overview(stderr);
		return CLI_USAGE;
	}
	struct rk_str first = rk_str(argv[1]);
	if (rk_str_is(first, "--version")) {
		puts("rekindle " RK_VERSION);
		return CLI_DONE;
	}
	bool helps =
		rk_str_is(first, "--help") || rk_str_is(first, "-h") || rk_str_is(first, "help");
	if (helps && argc == 2) {
		print_overview(stdout);
		return CLI_DONE;
	}
	const struct cli_command *command = find_command(argv[1 + helps]);
	if (!command) {
		fprintf(stderr, "rekindle: no command '%s'; see 'rekindle --help'\n",
			argv[1 + helps]);
		return CLI_USAGE;
	}
	if (!helps)
		return run_command(command, argc - 1, argv + 1);
	cli_print_help(command);
	return CLI_DONE;
}

int main(int argc, char **argv)
{
	rk_on_out_of_memory(out_of_memory);
	clean_up_on_early_end();
	// A file-size limit should fail the write, as a full disk does, so that we can clean up.
	signal(SIGXFSZ, SIG_IGN);
	// Scratch arenas come and go with each function. Handing their pages back to the kernel
	// each time would cost more than the work done in them.
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	mallopt(M_TOP_PAD, 4 << 20);
	enum cli_status status = dispatch(argc, argv);
	if (status != CLI_ERROR && (fflush(stdout) != 0 || ferror(stdout))) {
		perror("rekindle: cannot write standard output");
		return CLI_ERROR;
	}
	return (int)status;
}
