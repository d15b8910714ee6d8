// The HTML page of one profile: its totals, and each function with a bar that opens to what
// `show --function` prints of it. It needs no script.
#include "report/show.h"
#include "report/words.h"

#include <math.h>
#include <stdlib.h>

// These bound the page's size, whatever that of the program.
enum {
	MAX_FUNCTIONS = 2000,
	MAX_ROWS = 20000, // in all
	MAX_ROWS_EACH = 2000,
	NAME_WIDTH = 300,
	ROW_WIDTH = 200,
};

static const char style[] = {
#include "page.css.inc"
#include "show.css.inc"
	0};

// A text that is printed into memory.
struct capture {
	FILE *stream;
	char *data;
	size_t len;
};

static FILE *capture_start(struct capture *capture)
{
	return capture->stream = rk_must(open_memstream(&capture->data, &capture->len));
}

// A row that starts with a count is coloured by how near that comes to `largest`, which may be 0.
// Ends the capture, and returns how many rows it wrote.
static uint32_t write_rows(FILE *stream, struct capture *capture, uint64_t largest, uint32_t most)
{
	fclose(capture->stream);
	uint32_t rows = 0;
	fputs("<div class=\"rows\">", stream);
	for (struct rk_str rest = {capture->data, capture->len}, row; rk_str_next_line(&rest, &row);
	     rows++) {
		if (rows >= most)
			continue;
		RK_SCRATCH scratch = {0};
		const char *text = rk_shorten(&scratch, rk_str_dup(&scratch, row), ROW_WIDTH);
		double warmth =
			largest ? fmin(1, sqrt((double)strtoull(text, NULL, 10) / (double)largest))
				: 0;
		fprintf(stream, warmth > 0 ? "<pre style=\"--warmth:%.2f\">" : "<pre>", warmth);
		rk_write_html(stream, *text ? text : " ");
		fputs("</pre>\n", stream);
	}
	if (rows > most)
		fprintf(stream, "<p>%u more rows; 'rekindle show --function' prints them all.</p>",
			rows - most);
	fputs("</div>", stream);
	free(capture->data);
	return RK_MIN(rows, most);
}

static void write_functions(FILE *stream, const struct rk_showing *showing, uint32_t parts)
{
	RK_SCRATCH scratch = {0};
	const struct rk_digest *digest = &showing->digest;
	const struct rk_show_job *job = showing->job;
	uint32_t count = job->function ? showing->listed.len
				       : RK_MIN(digest->functions.len, job->most_values);
	if (!count)
		return;
	struct rk_groups groups = rk_show_groups(&scratch, digest);
	uint32_t room = MAX_ROWS / parts;
	fprintf(stream, "<section %s=\"profile\"><h2>Functions</h2>\n",
		showing->name ? "class" : "id");
	for (uint32_t i = 0; i < RK_MIN(count, MAX_FUNCTIONS); i++) {
		const struct rk_digest_function *function =
			&digest->functions.data[job->function ? showing->listed.data[i] : i];
		double share = digest->total > 0 ? 100 * function->total / digest->total : 0;
		fprintf(stream,
			"<details%s><summary><span class=\"number\">%.2f%%</span><div "
			"class=\"track "
			"stale\"><div class=\"fill\" style=\"width:%.1f%%\"></div></div><span "
			"class=\"number\">%.0f</span><span>",
			i ? "" : " open", share, share, function->total);
		rk_write_html(stream, rk_shorten(&scratch, rk_show_name(&scratch, digest, function),
						 NAME_WIDTH));
		fputs("</span></summary>\n", stream);
		struct capture details;
		rk_report_details(capture_start(&details), digest, &groups, function);
		room -= write_rows(stream, &details, function->largest,
				   RK_MIN(room, MAX_ROWS_EACH));
		fputs("</details>\n", stream);
	}
	if (count > MAX_FUNCTIONS)
		fprintf(stream, "<p>%u more functions are left out.</p>", count - MAX_FUNCTIONS);
	fputs("</section>\n", stream);
}

// The profile is one of `parts` that share the page.
static void write_profile(FILE *stream, const struct rk_showing *showing, uint32_t parts)
{
	fputs("<section>", stream);
	struct capture text;
	rk_report_totals(capture_start(&text), showing);
	write_rows(stream, &text, 0, MAX_ROWS_EACH);
	fputs("</section>\n", stream);
	write_functions(stream, showing, parts);
	if (showing->counted.functions.len) {
		fputs("<section>", stream);
		rk_report_paths(capture_start(&text), showing);
		write_rows(stream, &text, 0, MAX_ROWS_EACH);
		fputs("</section>\n", stream);
	}
}

void rk_report_profile_page(FILE *stream, const struct rk_showing *showing)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>rekindle profile</title>\n<style>\n%s</style>\n<body>\n<h1>",
		style);
	const rk_names *paths = &showing->job->paths;
	rk_write_html(stream, rk_printable(&scratch, rk_str(paths->data[0])));
	if (paths->len > 1)
		fprintf(stream, " and %u more", paths->len - 1);
	fputs("</h1>\n", stream);
	write_profile(stream, showing, 1);
	rk_each (module, &showing->modules) {
		if (!rk_module_is_shown(*module))
			continue;
		fputs("<h2>", stream);
		rk_write_html(stream, rk_printable(&scratch, rk_str((*module)->name)));
		fputs("</h2>\n", stream);
		write_profile(stream, *module, showing->modules.len);
	}
	fputs("</body>\n</html>\n", stream);
}
