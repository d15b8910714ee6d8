// The HTML report of a value profile. Its plots are inline SVG, and all of the user's text passes
// through rk_write_html.
#include "report/values/phrases.h"

#include <inttypes.h>
#include <math.h>

// These bound the page's size, whatever that of the program.
enum {
	MAX_LISTED = 200,
	MAX_SITES = 5,
	MAX_FOLDS = 5,
	NAME_WIDTH = 300,
};

// A plot's geometry.
enum {
	LEFT = 36,
	TOP = 8,
	HEIGHT = 120,
	BIN_WIDTH = 30,
	BAR_WIDTH = 12,
};

static const char style[] = {
#include "page.css.inc"
#include "values.css.inc"
	0};

static const char *const basis_names[RK_NUM_VALUE_BASES] = {"procedure", "call site"};
static const char *const basis_classes[RK_NUM_VALUE_BASES] = {"stale", "good"};

static void write_cell(FILE *stream, const char *text)
{
	RK_SCRATCH scratch = {0};
	fputs("<td>", stream);
	rk_write_html(stream,
		      rk_shorten(&scratch, rk_printable(&scratch, rk_str(text)), NAME_WIDTH));
}

static double bar_share(const struct rk_spread *spread, int measure, int bin, bool dynamic)
{
	struct rk_value_tally share = rk_value_share(spread, spread->bins[measure][bin]);
	return dynamic ? share.calls : share.things;
}

static void write_plot(FILE *stream, const struct rk_spread *spreads, int measure, bool dynamic)
{
	double tallest = 1;
	for (int basis = 0; basis < RK_NUM_VALUE_BASES; basis++)
		for (int bin = 0; bin < RK_VALUE_BINS; bin++)
			tallest = fmax(tallest, bar_share(&spreads[basis], measure, bin, dynamic));
	double scale = 10 * ceil(tallest / 10);
	fprintf(stream, "<section><h2>%s, %s</h2><svg role=\"img\" viewBox=\"0 0 %d %d\">\n",
		rk_measure_words[measure].phrase, dynamic ? "dynamic" : "static",
		LEFT + RK_VALUE_BINS * BIN_WIDTH + 16, TOP + HEIGHT + 18);
	for (int step = 0; step <= 2; step++) {
		int y = TOP + HEIGHT - step * HEIGHT / 2;
		fprintf(stream,
			"<path d=\"M%d %dh%d\"/><text x=\"%d\" y=\"%d\" "
			"text-anchor=\"end\">%g%%</text>\n",
			LEFT, y, RK_VALUE_BINS * BIN_WIDTH, LEFT - 4, y + 3, scale * step / 2);
	}
	for (int bin = 0; bin <= RK_VALUE_BINS; bin += 2)
		fprintf(stream, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%d%%</text>\n",
			LEFT + bin * BIN_WIDTH, TOP + HEIGHT + 14, 10 * bin);
	for (int bin = 0; bin < RK_VALUE_BINS; bin++) {
		for (int basis = 0; basis < RK_NUM_VALUE_BASES; basis++) {
			double share = bar_share(&spreads[basis], measure, bin, dynamic),
			       height = (double)HEIGHT * share / scale;
			fprintf(stream,
				"<rect class=\"%s\" x=\"%d\" y=\"%.1f\" width=\"%d\" "
				"height=\"%.1f\">"
				"<title>%d-%d%%, by %s: %.1f%%</title></rect>\n",
				basis_classes[basis],
				LEFT + bin * BIN_WIDTH + BIN_WIDTH / 2 + (basis - 1) * BAR_WIDTH,
				(double)(TOP + HEIGHT) - height, BAR_WIDTH, height, 10 * bin,
				10 * bin + 10, basis_names[basis], share);
		}
	}
	fputs("</svg></section>\n", stream);
}

static void write_plots(FILE *stream, const struct rk_value_study *study)
{
	fputs("<p class=\"legend\">Non-pointer parameters in each tenth of a measure, as a share "
	      "of "
	      "all parameters (static) or of all values passed (dynamic): <b class=\"stale\">by "
	      "procedure</b> and <b class=\"good\">by call site</b>.</p>\n",
	      stream);
	for (int dynamic = 0; dynamic <= 1; dynamic++) {
		fputs("<div class=\"cards\">\n", stream);
		for (int measure = 0; measure < RK_NUM_MEASURES; measure++)
			write_plot(stream, study->parameters, measure, dynamic);
		fputs("</div>\n", stream);
	}
}

static void write_share(FILE *stream, const struct rk_spread *spread, struct rk_value_tally part)
{
	struct rk_value_tally share = rk_value_share(spread, part);
	fprintf(stream, "<td class=\"number\">%.1f / %.1f", share.things, share.calls);
}

static void write_tables(FILE *stream, const struct rk_value_study *study)
{
	struct rk_value_row rows[RK_NUM_VALUE_ROWS];
	rk_value_rows(study, rows);
	fputs("<section><h2>Non-pointer parameters, in percent of all (static / dynamic)</h2>"
	      "<div class=\"scroll\"><table>\n",
	      stream);
	for (const struct rk_value_row *row = rows; row < rows + RK_NUM_VALUE_ROWS; row++) {
		if (row == rows || row->first != row[-1].first) {
			fputs("<tr><th><th class=\"number\">Non-pointer", stream);
			for (unsigned m = row->first; m <= row->last; m++)
				fprintf(stream,
					"<th class=\"number\">%s 0-10%%<th class=\"number\">%s "
					"90-100%%",
					rk_measure_words[m].phrase, rk_measure_words[m].phrase);
		}
		fprintf(stream, "\n<tr><td>%s", row->title);
		write_share(stream, row->spread, row->spread->non_pointer);
		for (unsigned m = row->first; m <= row->last; m++) {
			write_share(stream, row->spread, row->spread->bins[m][0]);
			write_share(stream, row->spread, row->spread->bins[m][RK_VALUE_BINS - 1]);
		}
	}
	fputs("\n</table></div></section>\n", stream);
}

// The four most frequent values as parts of one bar, then the predictability.
static void write_bar(FILE *stream, const struct rk_value_calls *counts, uint32_t i)
{
	RK_SCRATCH scratch = {0};
	const struct rk_value_stream *values = &counts->streams[i];
	fputs("<td><div class=\"track good\">", stream);
	for (uint32_t k = 0; k < RK_MIN(values->top.len, 4); k++)
		fprintf(stream, "<div class=\"fill\" style=\"width:%.1f%%\"></div>",
			100 * (double)values->top.data[k].count / (double)counts->calls);
	fprintf(stream, "</div><td class=\"number\">%s\n",
		rk_value_percent(&scratch, counts->calls - values->changes, counts->calls));
}

static void write_worth(FILE *stream, const struct rk_value_view *view,
			const struct rk_candidate *candidate)
{
	RK_SCRATCH scratch = {0};
	rk_names verdicts = rk_value_verdicts(&scratch, view, candidate);
	rk_each (verdict, &verdicts) {
		fputs("<br>", stream);
		rk_write_html(stream, *verdict);
	}
	fputs("<td>", stream);
	for (uint32_t k = 0; k < RK_MIN(candidate->folds.len, MAX_FOLDS); k++) {
		const struct rk_fold *fold = &candidate->folds.data[k];
		fprintf(stream, "%s%s: ", k ? "<br>" : "", rk_value_amount(&scratch, fold->saves));
		rk_write_html(stream, rk_value_fold_text(&scratch, view, fold));
	}
	if (candidate->folds.len > MAX_FOLDS)
		fprintf(stream, "<br>and %u more", candidate->folds.len - MAX_FOLDS);
}

static void write_candidates(FILE *stream, const struct rk_value_view *view)
{
	fputs("<section><h2>Specialization candidates</h2><div class=\"scroll\"><table "
	      "class=\"candidates\">\n"
	      "<tr><th>Function<th>Finding<th>What would fold<th>Top four values<th "
	      "class=\"number\">Predictability\n",
	      stream);
	uint32_t listed = 0;
	rk_each (candidate, &view->study->candidates) {
		if (!rk_value_view_lists(view, candidate->function) ||
		    listed++ >= RK_MIN(view->most, MAX_LISTED))
			continue;
		RK_SCRATCH scratch = {0};
		fputs("<tr>", stream);
		write_cell(stream, rk_value_function_name(&scratch, view->profile,
							  candidate->function->id));
		write_cell(stream, rk_value_candidate_text(&scratch, view->profile, candidate));
		write_worth(stream, view, candidate);
		write_bar(stream, candidate->counts, candidate->stream);
	}
	fprintf(stream, "</table></div><p>%u of %u are listed.</p></section>\n",
		RK_MIN(listed, RK_MIN(view->most, MAX_LISTED)), listed);
}

static void write_streams(FILE *stream, const struct rk_value_profile *profile,
			  const struct rk_value_function *function,
			  const struct rk_value_calls *counts, const char *from)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "<tr><th colspan=\"3\">%" PRIu64 " calls from ", counts->calls);
	rk_write_html(stream, from);
	fputs("<th>Top four values<th class=\"number\">Predictability\n", stream);
	for (uint32_t i = 0; i < rk_value_num_streams(counts); i++) {
		const struct rk_parameter *parameter = function->profiled[i];
		const struct rk_value_stream *values = &counts->streams[i];
		const char *top = "";
		for (uint32_t k = 0; k < RK_MIN(values->top.len, 4); k++)
			top = rk_format(&scratch, "%s%s%s (%s)", top, k ? ", " : "",
					rk_value_text(&scratch, profile, parameter->type,
						      values->top.data[k].value),
					rk_value_percent(&scratch, values->top.data[k].count,
							 counts->calls));
		fputs("<tr>", stream);
		write_cell(stream, parameter->name);
		write_cell(stream, parameter->type->name);
		write_cell(stream, top);
		write_bar(stream, counts, i);
	}
}

static void write_functions(FILE *stream, const struct rk_value_view *view)
{
	fputs("<section><h2>The most called functions, and their busiest call sites</h2>\n",
	      stream);
	uint32_t listed = 0;
	rk_each (function, &view->profile->functions) {
		if (!function->counts->parameters || !rk_value_view_lists(view, function) ||
		    listed++ >= RK_MIN(view->most, MAX_LISTED))
			continue;
		RK_SCRATCH scratch = {0};
		fputs("<details><summary>", stream);
		rk_write_html(stream, rk_shorten(&scratch,
						 rk_value_function_name(&scratch, view->profile,
									function->id),
						 NAME_WIDTH));
		fprintf(stream,
			" <span class=\"none\">%s calls</span></summary><div "
			"class=\"scroll\"><table>\n",
			rk_value_amount(&scratch, (double)function->counts->calls));
		write_streams(stream, view->profile, function, function->counts, "all sites");
		uint32_t kept = rk_value_sites_kept(function, view->study->options.min_calls);
		for (uint32_t s = 0; s < RK_MIN(kept, MAX_SITES); s++)
			write_streams(stream, view->profile, function,
				      function->sites.data[s].counts,
				      rk_value_site_text(&scratch, view->profile,
							 &function->sites.data[s]));
		fputs("</table></div></details>\n", stream);
	}
	fputs("</section>\n", stream);
}

void rk_report_values_page(FILE *stream, const struct rk_value_view *view)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>rekindle parameter values</title>\n<style>\n%s</style>\n<body>\n"
		"<h1>Parameter values of ",
		style);
	rk_write_html(stream, rk_printable(&scratch, rk_str(view->profile->binary->elf.path)));
	fputs("</h1>\n<p class=\"overview\">", stream);
	rk_write_html(stream, rk_value_overview(&scratch, view));
	fputs("</p>\n", stream);
	write_candidates(stream, view);
	write_plots(stream, view->study);
	write_tables(stream, view->study);
	write_functions(stream, view);
	fputs("</body>\n</html>\n", stream);
}
