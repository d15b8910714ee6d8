#include "report/grounds.h"

#include "report/modules.h"
#include "report/words.h"

#define LEAST_SHOWN 0.005 // percent; a smaller guess would be printed as 0.00%

enum {
	GUESSES_LISTED = 50,
	NAME_WIDTH = 72
};

static void report_hints(FILE *stream, const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	rk_each (hint, &summary->hints)
		fprintf(stream, "The hint %s runs %.0f%% of the carried code%s by weight%s.\n",
			rk_printable(&scratch, rk_str(hint->path)), 100 * hint->coverage,
			rk_in_module(&scratch, summary, hint->module),
			hint->used ? "" : ", and is too unlike the old workload to be used");
}

void rk_report_grounds(FILE *stream, const struct rk_summary *summary, uint32_t most)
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
			rk_shorten(&scratch,
				   rk_display_name(&scratch, output->guesses.data[i].name),
				   NAME_WIDTH),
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

json_t *rk_grounds_json(const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	const struct rk_grounds *output = &summary->output;
	json_t *guesses = json_array(), *hints = json_array();
	for (uint32_t i = 0; i < RK_MIN(output->guesses.len, GUESSES_LISTED); i++) {
		const struct rk_guess *guess = &output->guesses.data[i];
		json_array_append_new(
			guesses,
			json_pack("{ss ss sf ss*}", "name", rk_display_name(&scratch, guess->name),
				  "symbol", rk_printable(&scratch, rk_str(guess->name)),
				  "guessed_percent",
				  rk_summary_output_percent(summary, guess->weight), "module",
				  rk_module_shown(&scratch, summary, guess->module)));
	}
	rk_each (hint, &summary->hints)
		json_array_append_new(hints,
				      json_pack("{ss sf sf sb ss*}", "path",
						rk_printable(&scratch, rk_str(hint->path)),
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
