#include "report/report.h"
#include "report/words.h"

enum {
	LOSSES_SHOWN = 5,
	LOSSES_LISTED = 50,
	NAME_WIDTH = 72
};

void rk_report_summary(FILE *stream, const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "Carried %.1f%% of the profile's weight in %.2f s\n",
		rk_summary_carried_percent(summary), summary->seconds);
	for (int basis = RK_NUM_BASES; basis--;)
		if (summary->by_basis[basis] > 0)
			fprintf(stream, "  %6.1f%%  %s\n",
				rk_summary_percent(summary, summary->by_basis[basis]),
				rk_basis_words[basis].phrase);
	fprintf(stream,
		"Functions: %u ran in the old build, %u have counts in the new one (%u from their "
		"callers)\n",
		summary->functions.len, summary->new_functions, summary->inferred_functions);
	for (int method = 0; method < RK_NUM_METHODS; method++)
		if (summary->by_method[method].functions)
			fprintf(stream, "  %6.1f%%  %6u  %s\n",
				rk_summary_percent(summary, summary->by_method[method].weight),
				summary->by_method[method].functions,
				rk_method_words[method].phrase);
	for (uint32_t i = 0; i < RK_MIN(summary->functions.len, LOSSES_SHOWN) &&
			     summary->functions.data[i].lost > 0;
	     i++) {
		const struct rk_function_fate *fate = &summary->functions.data[i];
		fprintf(stream, "%s  %6.2f%%  %s (%s)\n", i ? "" : "Costliest losses\n",
			rk_summary_percent(summary, fate->lost),
			rk_shorten(&scratch, rk_display_name(&scratch, fate->name), NAME_WIDTH),
			rk_method_words[fate->method].phrase);
	}
	if (summary->sparse)
		fputs("The profile is a thin sample, so code without records was taken as unknown, "
		      "not cold.\n",
		      stream);
}

json_t *rk_summary_json(const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	json_t *evidence = json_object(), *methods = json_object(), *losses = json_array();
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
	for (uint32_t i = 0; i < RK_MIN(summary->functions.len, LOSSES_LISTED) &&
			     summary->functions.data[i].lost > 0;
	     i++) {
		const struct rk_function_fate *fate = &summary->functions.data[i];
		json_array_append_new(
			losses,
			json_pack("{ss ss ss sf sf}", "name", rk_display_name(&scratch, fate->name),
				  "symbol", rk_printable(&scratch, rk_str(fate->name)), "method",
				  rk_method_words[fate->method].key, "weight_percent",
				  rk_summary_percent(summary, fate->weight), "lost_percent",
				  rk_summary_percent(summary, fate->lost)));
	}
	return json_pack(
		"{si sf sf so so so s{sI sI sI} sf sb sf}", "version", RK_JSON_VERSION,
		"carried_percent", rk_summary_carried_percent(summary), "lost_percent",
		rk_summary_percent(summary, summary->by_basis[RK_LOST]), "evidence_percent",
		evidence, "methods", methods, "losses", losses, "functions", "old",
		(json_int_t)summary->functions.len, "new", (json_int_t)summary->new_functions,
		"from_callers", (json_int_t)summary->inferred_functions, "old_fit_percent",
		summary->fit_percent, "sparse", summary->sparse, "seconds", summary->seconds);
}
