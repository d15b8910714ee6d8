#include "report/values/phrases.h"

#include <inttypes.h>

enum {
	NAME_WIDTH = 80,
	VALUES_SHOWN = 4,
	FOLDS_SHOWN = 3, // unless a function was asked for
};

static void print_share(FILE *stream, const struct rk_spread *spread, struct rk_value_tally part)
{
	struct rk_value_tally share = rk_value_share(spread, part);
	char cell[32];
	snprintf(cell, sizeof(cell), "%.1f/%.1f", share.things, share.calls);
	fprintf(stream, " %12s", cell);
}

static void print_heading(FILE *stream, const struct rk_value_row *row)
{
	fprintf(stream, "\n%39s", "");
	for (unsigned m = row->first; m <= row->last; m++)
		fprintf(stream, " %25s", rk_measure_words[m].phrase);
	fprintf(stream, "\n%39s", "");
	for (unsigned m = row->first; m <= row->last; m++)
		fprintf(stream, " %12s %12s", "0-10%", "90-100%");
	fprintf(stream, " %12s\n", "non-pointer");
}

static void print_tables(FILE *stream, const struct rk_value_study *study)
{
	struct rk_value_row rows[RK_NUM_VALUE_ROWS];
	rk_value_rows(study, rows);
	fputs("\nThe least and the most invariant non-pointer parameters, in percent of all (each "
	      "once/by calls):",
	      stream);
	for (const struct rk_value_row *row = rows; row < rows + RK_NUM_VALUE_ROWS; row++) {
		if (row == rows || row->first != row[-1].first)
			print_heading(stream, row);
		fprintf(stream, "%-39s", row->title);
		for (unsigned m = row->first; m <= row->last; m++) {
			print_share(stream, row->spread, row->spread->bins[m][0]);
			print_share(stream, row->spread, row->spread->bins[m][RK_VALUE_BINS - 1]);
		}
		print_share(stream, row->spread, row->spread->non_pointer);
		fputc('\n', stream);
	}
}

static void print_worth(FILE *stream, const struct rk_value_view *view,
			const struct rk_candidate *candidate)
{
	RK_SCRATCH scratch = {0};
	rk_names verdicts = rk_value_verdicts(&scratch, view, candidate);
	rk_each (verdict, &verdicts)
		fprintf(stream, "      %s\n", *verdict);
	uint32_t shown =
		view->function ? candidate->folds.len : RK_MIN(candidate->folds.len, FOLDS_SHOWN);
	double rest = 0;
	for (uint32_t k = 0; k < candidate->folds.len; k++) {
		const struct rk_fold *fold = &candidate->folds.data[k];
		if (k < shown)
			fprintf(stream, "%14s  %s\n", rk_value_amount(&scratch, fold->saves),
				rk_value_fold_text(&scratch, view, fold));
		else
			rest += fold->saves;
	}
	if (shown < candidate->folds.len)
		fprintf(stream, "%14s  %u more\n", rk_value_amount(&scratch, rest),
			candidate->folds.len - shown);
}

static void print_candidates(FILE *stream, const struct rk_value_view *view)
{
	fprintf(stream,
		"Parameters with one value in at least %g%% of calls, by the work that "
		"specializing would save:\n",
		view->study->options.min_invariance);
	uint32_t rank = 0;
	rk_each (candidate, &view->study->candidates) {
		if (!rk_value_view_lists(view, candidate->function) || ++rank > view->most)
			continue;
		RK_SCRATCH scratch = {0};
		const char *name =
			rk_value_function_name(&scratch, view->profile, candidate->function->id);
		fprintf(stream, "%4u. %s: %s\n", rank, rk_shorten(&scratch, name, NAME_WIDTH),
			rk_value_candidate_text(&scratch, view->profile, candidate));
		print_worth(stream, view, candidate);
	}
	if (!rank)
		fputs("      none; a lower --min-invariance or --min-calls may find some\n",
		      stream);
	else if (rank > view->most)
		fprintf(stream, "      and %u more; --topn N lists them\n", rank - view->most);
}

static void print_streams(FILE *stream, const struct rk_value_profile *profile,
			  const struct rk_value_function *function,
			  const struct rk_value_calls *counts)
{
	RK_SCRATCH scratch = {0};
	for (uint32_t i = 0; i < rk_value_num_streams(counts); i++) {
		const struct rk_parameter *parameter = function->profiled[i];
		const struct rk_value_stream *values = &counts->streams[i];
		for (uint32_t k = 1; k <= 4; k++)
			fprintf(stream, " %6s",
				rk_value_percent(&scratch, rk_value_top_calls(values, k),
						 counts->calls));
		fprintf(stream, " %8s  %s (%s):",
			rk_value_percent(&scratch, counts->calls - values->changes, counts->calls),
			rk_printable(&scratch, rk_str(parameter->name)),
			rk_shorten(&scratch, rk_printable(&scratch, rk_str(parameter->type->name)),
				   NAME_WIDTH));
		for (uint32_t k = 0; k < RK_MIN(values->top.len, VALUES_SHOWN); k++)
			fprintf(stream, "%s %s x%" PRIu64, k ? "," : "",
				rk_value_text(&scratch, profile, parameter->type,
					      values->top.data[k].value),
				values->top.data[k].count);
		fputc('\n', stream);
	}
}

static void print_function(FILE *stream, const struct rk_value_view *view,
			   const struct rk_value_function *function)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "\n%s\n  Inv-1  Inv-2  Inv-3  Inv-4  Predict\n  %" PRIu64 " calls in all\n",
		rk_value_function_name(&scratch, view->profile, function->id),
		function->counts->calls);
	print_streams(stream, view->profile, function, function->counts);
	rk_each (parameter, &function->parameters)
		if (parameter->absence && rk_values_want(view->profile->options, parameter->type))
			fprintf(stream, "%39s%s: not located (%s)\n", "",
				rk_printable(&scratch, rk_str(parameter->name)),
				rk_absence_words[parameter->absence].phrase);
	uint32_t kept = rk_value_sites_kept(function, view->study->options.min_calls);
	for (uint32_t s = 0; s < RK_MIN(kept, view->most); s++) {
		const struct rk_value_site *site = &function->sites.data[s];
		fprintf(stream, "  %" PRIu64 " %scalls from %s\n", site->counts->calls,
			site->is_tail_call ? "tail " : "",
			rk_value_site_text(&scratch, view->profile, site));
		print_streams(stream, view->profile, function, site->counts);
	}
}

void rk_report_values(FILE *stream, const struct rk_value_view *view)
{
	RK_SCRATCH scratch = {0};
	print_candidates(stream, view);
	fprintf(stream, "\n%s", rk_value_overview(&scratch, view));
	if (view->with_tables)
		print_tables(stream, view->study);
	rk_each (function, &view->profile->functions)
		if (view->function && rk_value_view_lists(view, function))
			print_function(stream, view, function);
}
