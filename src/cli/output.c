// Messages, progress and output files.
#include "cli/cli.h"
#include "profile/pack.h"
#include "report/words.h"

#include <stdarg.h>
#include <sys/stat.h>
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

static bool stat_folder(const char *path, struct stat *out)
{
	RK_SCRATCH scratch = {0};
	return stat(rk_format(&scratch, "%.*s.", (int)(rk_path_base(path) - path), path), out) == 0;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat x, y;
	if (rk_is_standard_output(a) || rk_is_standard_output(b))
		return rk_is_standard_output(a) && rk_is_standard_output(b);
	if (stat(a, &x) != 0 || stat(b, &y) != 0)
		return strcmp(rk_path_base(a), rk_path_base(b)) == 0 && stat_folder(a, &x) &&
		       stat_folder(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
	return S_ISREG(x.st_mode) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

struct rk_error *cli_open_output(const struct cli_args *args, enum cli_flag flag,
				 struct rk_output *out)
{
	static const enum cli_flag files[] = {FLAG_OLD,		FLAG_NEW,	  FLAG_BINARY,
					      FLAG_OLD_DEBUG,	FLAG_NEW_DEBUG,	  FLAG_DEBUG,
					      FLAG_INPUT_FILES, FLAG_OUTPUT,	  FLAG_JSON,
					      FLAG_HTML,	FLAG_SYMBOL_ORDER};
	const char *path = cli_value(args, flag);
	if (!path)
		return NULL;
	// As a list of inputs, "-" is standard input.
	for (size_t i = 0; i < RK_LENGTH(files); i++)
		if (files[i] != flag && cli_value(args, files[i]) &&
		    !(files[i] == FLAG_INPUT_FILES && rk_is_standard_output(path)) &&
		    is_same_file(path, cli_value(args, files[i])))
			cli_usage_error(args,
					"'%s' is given for two things, and would be overwritten",
					path);
	// Only a profile may replace a profile, as when one is brought up to date in place.
	rk_each (operand, &args->operands)
		if (!rk_is_standard_output(path) && is_same_file(path, *operand) &&
		    (flag != FLAG_OUTPUT || args->command == &cli_pack || rk_is_pack(path)))
			cli_usage_error(args, "'%s' is an input, and would be overwritten", path);
	return rk_output_open(path, out);
}

struct rk_error *cli_commit(struct rk_output *const *outputs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (outputs[i]->stream)
			RK_TRY(rk_output_flush(outputs[i]));
	for (size_t i = 0; i < count; i++)
		if (outputs[i]->stream)
			RK_TRY(rk_output_commit(outputs[i]));
	return NULL;
}
