#include "report/modules.h"
#include "report/report.h"
#include "report/words.h"

#define LEAST_SHOWN 0.005 // percent; a smaller guess would be printed as 0.00%

enum {
	LOSSES_SHOWN = 5,
	MOST_LISTED = 50, // functions in a list of the JSON
};

static bool is_of_order(const struct rk_summary *summary)
{
	return summary->model == RK_MODEL_FUNCTION_ORDER || summary->model == RK_MODEL_BLOCK_ORDER;
}

static void report_methods(FILE *stream, const struct rk_summary *summary)
{
	const struct rk_order_tally *entries = &summary->entries;
	bool clusters = summary->model == RK_MODEL_BLOCK_ORDER;
	if (is_of_order(summary))
		fprintf(stream,
			"The %s of functions: %u kept, %u renamed%s, %u dropped, %u added\n",
			clusters ? "clusters" : "order", entries->kept, entries->changed,
			clusters ? " or laid out again" : "", entries->dropped, entries->added);
	else if (summary->model == RK_MODEL_LINES)
		fprintf(stream, "Functions: %u have counts, inlined ones included\n",
			summary->functions.len);
	else
		fprintf(stream,
			"Functions: %u ran in the old build, %u have counts in the new one (%u "
			"from their callers)\n",
			summary->functions.len, summary->new_functions,
			summary->inferred_functions);
	for (int method = 0; method < RK_NUM_METHODS; method++)
		if (summary->by_method[method].functions)
			fprintf(stream, "  %6.1f%%  %6u  %s\n",
				rk_summary_percent(summary, summary->by_method[method].weight),
				summary->by_method[method].functions,
				rk_method_words[method].phrase);
}

static void report_fate(FILE *stream, const struct rk_summary *summary,
			const struct rk_function_fate *fate, double weight)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "  %6.2f%%  %s%s (%s)\n", rk_summary_percent(summary, weight),
		rk_short_name(&scratch, fate->name), rk_in_module(&scratch, summary, fate->module),
		rk_method_words[fate->method].phrase);
}

static void report_losses(FILE *stream, const struct rk_summary *summary, uint32_t most)
{
	const struct rk_function_fate *fates = summary->functions.data;
	for (uint32_t i = 0; i < RK_MIN(summary->functions.len, most) && fates[i].lost > 0; i++) {
		fputs(i ? "" : "Costliest losses\n", stream);
		report_fate(stream, summary, &fates[i], fates[i].lost);
	}
	if (summary->fit_percent < 100 && !is_of_order(summary))
		fprintf(stream,
			"%.2g%% of the profile does not fit the old build, and counts as lost.\n",
			100 - summary->fit_percent);
	if (summary->dropped)
		fprintf(stream,
			"%u context-sensitive records were dropped; only a new training run can "
			"give them.\n",
			summary->dropped);
	if (summary->sparse)
		fputs("The profile is a thin sample, so code without records was taken as unknown, "
		      "not cold.\n",
		      stream);
}

static void report_hints(FILE *stream, const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	rk_each (hint, &summary->hints)
		fprintf(stream, "The hint %s runs %.0f%% of the carried code%s by weight%s.\n",
			rk_printable(&scratch, rk_str(hint->path)), 100 * hint->coverage,
			rk_in_module(&scratch, summary, hint->module),
			hint->used ? "" : ", and is too unlike the old workload to be used");
}

// What the output rests on.
static void report_grounds(FILE *stream, const struct rk_summary *summary, uint32_t most)
{
	RK_SCRATCH scratch = {0};
	const struct rk_grounds *output = &summary->output;
	fprintf(stream, "Of the output's weight\n  %6.1f%%  was carried\n",
		rk_summary_output_percent(summary, output->carried));
	if (summary->hints.len)
		fprintf(stream, "  %6.1f%%  was hinted\n",
			rk_summary_output_percent(summary, output->hinted));
	fprintf(stream, "  %6.1f%%  was guessed\n",
		rk_summary_output_percent(summary, output->guessed));
	for (uint32_t i = 0; i < RK_MIN(output->guesses.len, most); i++) {
		double percent = rk_summary_output_percent(summary, output->guesses.data[i].weight);
		if (percent < LEAST_SHOWN)
			break;
		fprintf(stream, "%s  %6.2f%%  %s%s\n", i ? "" : "Largest guesses\n", percent,
			rk_short_name(&scratch, output->guesses.data[i].name),
			rk_in_module(&scratch, summary, output->guesses.data[i].module));
	}
	report_hints(stream, summary);
	if (summary->profiled_layout)
		fputs("The new build was compiled with a profile, so its layout was followed where "
		      "the match is doubtful.\n",
		      stream);
	if (summary->gain > 1)
		fprintf(stream, "One sample of the old profile counts %.0f in the output.\n",
			summary->gain);
}

void rk_report_summary(FILE *stream, const struct rk_summary *summary)
{
	fprintf(stream, "Carried %.1f%% of the profile's weight in %.2f s\n",
		rk_summary_carried_percent(summary), summary->seconds);
	for (int basis = RK_NUM_BASES; basis--;)
		if (summary->by_basis[basis] > 0)
			fprintf(stream, "  %6.1f%%  %s\n",
				rk_summary_percent(summary, summary->by_basis[basis]),
				rk_basis_words[basis].phrase);
	rk_report_modules(stream, summary);
	report_methods(stream, summary);
	report_losses(stream, summary, LOSSES_SHOWN);
	report_grounds(stream, summary, LOSSES_SHOWN);
}

void rk_report_check(FILE *stream, const struct rk_summary *summary, uint32_t most)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream,
		"Of the profile's weight\n  %6.1f%%  fits the new %s as it is\n"
		"  %6.1f%%  can be carried\n  %6.1f%%  is lost\n",
		rk_summary_percent(summary, summary->as_is),
		summary->model == RK_MODEL_LINES ? "sources" : "build",
		rk_summary_carried_percent(summary),
		rk_summary_percent(summary, summary->by_basis[RK_LOST]));
	rk_report_modules(stream, summary);
	report_methods(stream, summary);
	rk_fates stale = rk_summary_stale(&scratch, summary);
	for (uint32_t i = 0; i < RK_MIN(stale.len, most); i++) {
		fputs(i ? "" : "Costliest functions that do not fit as they are\n", stream);
		report_fate(stream, summary, &stale.data[i], stale.data[i].stale);
	}
	report_losses(stream, summary, most);
	report_grounds(stream, summary, most);
}

// Of the first `count` fates, no more than a list holds.
static json_t *fates_json(const struct rk_summary *summary, const struct rk_function_fate *fates,
			  uint32_t count)
{
	RK_SCRATCH scratch = {0};
	json_t *list = json_array();
	for (const struct rk_function_fate *fate = fates;
	     json_array_size(list) < RK_MIN(count, MOST_LISTED); fate++)
		json_array_append_new(
			list,
			rk_json_with(
				rk_name_json(fate->name),
				json_pack("{ss sf sf sf ss*}", "method",
					  rk_method_words[fate->method].key, "weight_percent",
					  rk_summary_percent(summary, fate->weight), "lost_percent",
					  rk_summary_percent(summary, fate->lost), "stale_percent",
					  rk_summary_percent(summary, fate->stale), "module",
					  rk_module_shown(&scratch, summary, fate->module))));
	return list;
}

static json_t *paths_json(const rk_names *paths)
{
	json_t *list = json_array();
	rk_each (path, paths)
		json_array_append_new(list, rk_text_json(*path));
	return list;
}

static json_t *faults_json(const struct rk_source_faults *faults)
{
	return json_pack("{so so}", "missing", paths_json(&faults->missing), "changed",
			 paths_json(&faults->changed));
}

static json_t *grounds_json(const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	const struct rk_grounds *output = &summary->output;
	json_t *guesses = json_array(), *hints = json_array();
	for (uint32_t i = 0; i < RK_MIN(output->guesses.len, MOST_LISTED); i++) {
		const struct rk_guess *guess = &output->guesses.data[i];
		json_array_append_new(
			guesses,
			rk_json_with(rk_name_json(guess->name),
				     json_pack("{sf ss*}", "guessed_percent",
					       rk_summary_output_percent(summary, guess->weight),
					       "module",
					       rk_module_shown(&scratch, summary, guess->module))));
	}
	rk_each (hint, &summary->hints)
		json_array_append_new(
			hints, json_pack("{so sf sf sb ss*}", "path", rk_text_json(hint->path),
					 "coverage_percent", 100 * hint->coverage, "overlap",
					 hint->overlap, "used", hint->used, "module",
					 rk_module_shown(&scratch, summary, hint->module)));
	return json_pack("{s{sf sf sf} so so sb sf}", "output_percent", "carried",
			 rk_summary_output_percent(summary, output->carried), "hinted",
			 rk_summary_output_percent(summary, output->hinted), "guessed",
			 rk_summary_output_percent(summary, output->guessed), "guesses", guesses,
			 "hints", hints, "profiled_layout", summary->profiled_layout, "scale",
			 summary->gain);
}

// The fields that only some kinds of profile have.
static json_t *kind_json(const struct rk_summary *summary)
{
	const struct rk_order_tally *tally = &summary->entries;
	if (is_of_order(summary))
		return json_pack("{ss ss s{sI sI sI sI}}", "unit", "entries", "format",
				 (summary->model == RK_MODEL_BLOCK_ORDER ? rk_propeller_clusters
									 : rk_symbol_order)
					 .name,
				 "entries", "kept", (json_int_t)tally->kept, "changed",
				 (json_int_t)tally->changed, "dropped", (json_int_t)tally->dropped,
				 "added", (json_int_t)tally->added);
	if (summary->model != RK_MODEL_LINES)
		return json_pack("{ss so*}", "unit", "instructions", "dropped_context_records",
				 summary->dropped ? json_integer(summary->dropped) : NULL);
	json_t *renames = json_array();
	rk_each (fate, &summary->functions)
		if (fate->method == RK_BY_DEFINITION)
			json_array_append_new(renames,
					      json_pack("{so so}", "old", rk_name_json(fate->name),
							"new", rk_name_json(fate->new_name)));
	return json_pack("{ss so}", "unit", "line_counts", "renames", renames);
}

json_t *rk_summary_json(const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	json_t *evidence = json_object(), *methods = json_object();
	for (int basis = RK_NUM_BASES; basis-- > RK_FROM_CODE;)
		json_object_set_new(
			evidence, rk_basis_words[basis].key,
			json_real(rk_summary_percent(summary, summary->by_basis[basis])));
	for (int method = 0; method < RK_NUM_METHODS; method++)
		json_object_set_new(
			methods, rk_method_words[method].key,
			json_pack("{sI sf}", "functions",
				  (json_int_t)summary->by_method[method].functions,
				  "weight_percent",
				  rk_summary_percent(summary, summary->by_method[method].weight)));
	const rk_fates *fates = &summary->functions, unfit = rk_summary_stale(&scratch, summary);
	json_t *losses = fates_json(summary, fates->data, rk_bisect(fate, fates, fate->lost > 0)),
	       *stale = fates_json(summary, unfit.data, unfit.len);
	json_t *all = json_pack(
		"{si sf sf sf so so so so s{sI sI sI} s{so so} sf sb sf}", "version",
		RK_JSON_VERSION, "as_is_percent", rk_summary_percent(summary, summary->as_is),
		"carried_percent", rk_summary_carried_percent(summary), "lost_percent",
		rk_summary_percent(summary, summary->by_basis[RK_LOST]), "evidence_percent",
		evidence, "methods", methods, "losses", losses, "stale", stale, "functions", "old",
		(json_int_t)summary->functions.len, "new", (json_int_t)summary->new_functions,
		"from_callers", (json_int_t)summary->inferred_functions, "sources", "old",
		faults_json(&summary->old_sources), "new", faults_json(&summary->new_sources),
		"old_fit_percent", summary->fit_percent, "sparse", summary->sparse, "seconds",
		summary->seconds);
	all = rk_json_with(rk_json_with(all, grounds_json(summary)), kind_json(summary));
	return rk_json_with(all, rk_modules_json(summary));
}
