// Messages, progress and output files.
#include "cli/cli.h"
#include "formats/table.h"
#include "ops/product.h"
#include "report/words.h"

#include <stdarg.h>
#include <unistd.h>

#define PROGRESS_DELAY 0.25 // seconds before a phase shows, and between updates

static void print_message(const char *kind, const char *text)
{
	RK_SCRATCH scratch = {0};
	fprintf(stderr, "rekindle: %s%s\n", kind, rk_printable(&scratch, rk_str(text)));
}

void cli_warn(const char *format, ...)
{
	char text[2048];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	print_message("warning: ", text);
}

void cli_print_error(const struct rk_error *error)
{
	print_message("", error->message);
}

static void show_progress(const char *phase, uint32_t done, uint32_t total)
{
	static double due;
	static bool shown;
	if (done == total) {
		fputs(shown ? "\r\033[K" : "", stderr);
		shown = false;
		due = 0;
	} else if (due <= 0) {
		due = rk_clock() + PROGRESS_DELAY;
	} else if (rk_clock() >= due) {
		fprintf(stderr, "\r\033[K%s: %u of %u", phase, done, total);
		shown = true;
		due += PROGRESS_DELAY;
	}
}

rk_progress *cli_progress(void)
{
	return isatty(STDERR_FILENO) ? show_progress : NULL;
}

bool cli_rewrites_profiles(const struct cli_args *args)
{
	return args->command == &cli_carry || args->command == &cli_convert ||
	       args->command == &cli_merge;
}

struct rk_error *cli_open_output(struct cli_args *args, enum cli_flag flag)
{
	if (!cli_value(args, flag))
		return NULL;
	const char *path = cli_value(args, flag);
	// Whether a profile may be a folder depends on its format, which is not known yet.
	bool waits = flag == FLAG_OUTPUT && cli_rewrites_profiles(args) &&
		     (rk_is_directory(path) || rk_str_ends(rk_str(path), "/"));
	args->outputs[flag].path = path;
	if (!waits)
		RK_TRY(rk_output_open(path, &args->outputs[flag]));
	args->outputs[flag].spares_inputs = flag != FLAG_OUTPUT || !args->updates_operand;
	return NULL;
}

static bool writes_modules(const struct cli_args *args)
{
	const char *format = cli_value(args, FLAG_FORMAT);
	const char *build = args->command == &cli_carry ? cli_value(args, FLAG_NEW)
			    : args->command == &cli_convert && args->values[FLAG_MODULE].len != 1
				    ? cli_value(args, FLAG_BINARY)
				    : NULL;
	return build && rk_is_directory(build) &&
	       rk_format_is_by_module(format ? rk_format_named(format) : NULL);
}

// The folder comes first, since other outputs may lie in it.
struct rk_error *cli_open_outputs(struct cli_args *args)
{
	if (writes_modules(args))
		RK_TRY(rk_folder_output_open(cli_value(args, FLAG_OUTPUT), &args->folder));
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		if (cli_flag_role(flag) == CLI_WRITES_FILE &&
		    (flag != FLAG_OUTPUT || !args->folder.path))
			RK_TRY(cli_open_output(args, flag));
	rk_folder_output_defer(&args->folder);
	return NULL;
}

struct rk_error *cli_commit(struct cli_args *args)
{
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		if (cli_stream(args, flag))
			RK_TRY(rk_output_flush(&args->outputs[flag]));
	RK_TRY(rk_folder_output_flush(&args->folder));
	RK_TRY(rk_folder_output_commit(&args->folder));
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		if (cli_stream(args, flag))
			RK_TRY(rk_output_commit(&args->outputs[flag]));
	return NULL;
}

bool cli_stdout_is_taken(const struct cli_args *args)
{
	for (enum cli_flag flag = 0; flag < NUM_FLAGS; flag++)
		if (cli_flag_role(flag) == CLI_WRITES_FILE && cli_value(args, flag) &&
		    rk_is_standard_output(cli_value(args, flag)))
			return true;
	return false;
}
