// Messages, progress and output files.
#include "cli/cli.h"
#include "report/words.h"

#include <assert.h>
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

struct rk_error *cli_open_output(const struct cli_args *args, enum cli_flag flag,
				 struct rk_output *out)
{
	assert(cli_flag_role(flag) == CLI_WRITES_FILE);
	const char *path = cli_value(args, flag);
	if (!path)
		return NULL;
	bool spares_inputs = flag != FLAG_OUTPUT || !args->updates_operand;
	if (spares_inputs && rk_was_read(path))
		cli_usage_error(args, "'%s' is an input, and would be overwritten", path);
	RK_TRY(rk_output_open(path, out));
	out->spares_inputs = spares_inputs;
	return NULL;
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
