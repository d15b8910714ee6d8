#include "report/tune.h"

#include "report/words.h"
#include "tune/plan.h"

enum {
	SHOWN_TRIES = 3
};

static const struct rk_words obstacle_words[RK_NUM_OBSTACLES] = {
	[RK_IN_MACRO] = {"macro", "in macros"},
	[RK_HAS_OPTIONS] = {"has-options", "with options already"},
	[RK_FEW_ROUNDS] = {"few-rounds", "with a small constant count"},
	[RK_NOT_A_STREAM] = {"not-a-stream", "with statements that fit no stream"},
	[RK_LOOSE_FLOATS] = {"loose-floats", "whose rounding could change under these flags"},
	[RK_COLD] = {"cold", "cold"},
};

static const struct rk_words verdict_words[RK_NUM_TUNE_VERDICTS] = {
	[RK_NO_TEMPLATE] = {"no-template", NULL},
	[RK_NO_RANGE] = {"no-range", NULL},
	[RK_NO_GAIN] = {"no-gain", "best as they are"},
	[RK_NOWHERE_TO_PUT] = {"no-place", "with no place for their options"},
	[RK_BEYOND_TOP] = {"beyond-topn", "beyond --topn"},
	[RK_OUTSIDE_ROOT] = {"outside-src", "outside --src"},
	[RK_WARNS] = {"warns", "brought a warning or did not compile"},
	[RK_NOT_TRIED] = {"not-tried", "not tried within --budget, or not run"},
	[RK_OUTPUT_DIFFERS] = {"output-differs", "changed the output"},
	[RK_NO_WIN] = {"no-win", "did not win"},
	[RK_CHOSEN] = {"chosen", "get options"},
};

struct rates {
	uint32_t obstacles[RK_NUM_OBSTACLES], verdicts[RK_NUM_TUNE_VERDICTS];
	uint32_t loops, functions_chosen;
	uint32_t candidates, similar, in_range, skipped_files;
};

static struct rates rates_of(const struct rk_tuning *tuning)
{
	struct rates rates = {0};
	rk_each (choice, &tuning->choices) {
		rates.functions_chosen += !choice->loop && choice->verdict == RK_CHOSEN;
		if (!choice->loop)
			continue;
		rates.loops++;
		rates.obstacles[choice->loop->obstacle] += choice->verdict == RK_LEFT_ALONE;
		rates.verdicts[choice->verdict]++;
		rates.candidates += choice->verdict > RK_LEFT_ALONE;
		rates.similar += choice->has_template;
		rates.in_range += choice->range != NULL;
	}
	rk_each (file, &tuning->files)
		rates.skipped_files += file->problem != NULL;
	return rates;
}

static double percent(uint32_t part, uint32_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

static const char *strategy_name(const struct rk_tuning *tuning)
{
	return tuning->strategy == RK_PRECISE ? "precise" : "fuzzy";
}

static const char *path_of(struct rk_arena *arena, const struct rk_tuning *tuning,
			   const struct rk_loop_file *file)
{
	const char *inside = rk_path_inside(tuning->root, file->path);
	return rk_printable(arena, rk_str(inside ? inside : file->path));
}

static const char *function_of(struct rk_arena *arena, const struct rk_choice *choice)
{
	return rk_printable(arena, rk_str(choice->function->name));
}

const char *rk_paired_text(struct rk_arena *arena, const struct rk_measure *paired)
{
	return rk_format(arena, "%.3fx (%.3f to %.3f); control %.3fx", paired->speedup.median,
			 paired->speedup.low, paired->speedup.high, paired->control.median);
}

static void print_choice(FILE *stream, const struct rk_tuning *tuning,
			 const struct rk_choice *choice)
{
	RK_SCRATCH scratch = {0};
	const struct rk_segment *segment = &choice->segment;
	fprintf(stream, "%s:%u: %s in %s (%s%s%s, weight %u; %.2fx on proxies",
		path_of(&scratch, tuning, choice->file), choice->loop->line, choice->set->name,
		function_of(&scratch, choice), segment->shape, segment->traits ? " " : "",
		rk_traits_text(&scratch, segment->traits), segment->total, choice->range->speedup);
	if (tuning->heat)
		fprintf(stream, "; %.1f%% of the profile", choice->heat);
	if (choice->measured.median > 0)
		fprintf(stream, "; %.3fx measured", choice->measured.median);
	fputs(")\n", stream);
}

static void print_place(FILE *stream, const struct rk_tuning *tuning,
			const struct rk_choice *choice)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "%s:%u: %s %s (%.1f%% of the profile",
		path_of(&scratch, tuning, choice->file), rk_choice_line(choice),
		choice->loop ? "loop in" : "function", function_of(&scratch, choice), choice->heat);
}

static void print_find(FILE *stream, const struct rk_tuning *tuning, const struct rk_choice *choice)
{
	print_place(stream, tuning, choice);
	fprintf(stream, "; %.3fx measured): %s\n", choice->measured.median, choice->set->name);
}

static void print_candidate(FILE *stream, const struct rk_tuning *tuning,
			    const struct rk_choice *choice)
{
	const struct rk_usage *usage = rk_choice_usage(choice);
	fputs("  ", stream);
	print_place(stream, tuning, choice);
	if (choice->loop && usage->entries > 0)
		fprintf(stream, ", %.1f rounds", rk_usage_rounds(usage));
	for (uint32_t i = 0; i < RK_MIN(choice->tries.len, SHOWN_TRIES); i++)
		fprintf(stream, "%s%s", i ? ", " : "): ",
			rk_try_name(choice, tuning->db->compiler.family, &choice->tries.data[i]));
	fputs(choice->tries.len > SHOWN_TRIES ? ", ...\n" : "\n", stream);
}

// Returns whether there are any.
static bool print_candidates(FILE *stream, const struct rk_tuning *tuning)
{
	bool any = false;
	rk_each (choice, &tuning->choices) {
		if (!choice->tries.len)
			continue;
		if (!any)
			fputs("'tune apply --verify' would try:\n", stream);
		any = true;
		print_candidate(stream, tuning, choice);
	}
	if (any)
		fputc('\n', stream);
	return any;
}

static double covered_percent(const struct rk_loop_coverage *coverage, double part)
{
	return coverage->looped > 0 ? 100 * part / coverage->looped : 0;
}

static void print_coverage(FILE *stream, const struct rk_loop_coverage *coverage)
{
	fprintf(stream,
		"Weight in loops:  %.1f%% of the profile; candidates cover %.1f%% of that, and "
		"%.1f%% "
		"with a loop's own options\n",
		coverage->looped,
		covered_percent(coverage, coverage->by_loop + coverage->by_function),
		covered_percent(coverage, coverage->by_loop));
}

static void print_counts(FILE *stream, const uint32_t *counts, const struct rk_words *words,
			 int count)
{
	for (int i = 0; i < count; i++)
		if (counts[i] && words[i].phrase)
			fprintf(stream, "  %6u %s\n", counts[i], words[i].phrase);
}

void rk_report_tuning(FILE *stream, const struct rk_tuning *tuning)
{
	RK_SCRATCH scratch = {0};
	struct rates rates = rates_of(tuning);
	rk_each (choice, &tuning->choices)
		if (choice->verdict == RK_CHOSEN)
			(tuning->searched ? print_find : print_choice)(stream, tuning, choice);
	bool any = rates.verdicts[RK_CHOSEN] + rates.functions_chosen;
	if (any)
		fputc('\n', stream);
	if (!(!tuning->searched && print_candidates(stream, tuning)) && !any)
		fputs("Nothing worth changing.\n\n", stream);
	if (tuning->heat)
		print_coverage(stream, &tuning->coverage);
	fprintf(stream, "Files read:       %u of %u\n", tuning->files.len - rates.skipped_files,
		tuning->files.len);
	fprintf(stream, "Loops left alone: %u of %u\n", rates.verdicts[RK_LEFT_ALONE], rates.loops);
	print_counts(stream, rates.obstacles, obstacle_words, RK_NUM_OBSTACLES);
	fprintf(stream, "Template matches: %u of %u (%.1f%%)\n", rates.similar, rates.candidates,
		percent(rates.similar, rates.candidates));
	fprintf(stream, "Range matches:    %u of %u (%.1f%%, %s)\n", rates.in_range, rates.similar,
		percent(rates.in_range, rates.similar), strategy_name(tuning));
	print_counts(stream, rates.verdicts, verdict_words, RK_NUM_TUNE_VERDICTS);
	if (tuning->verified.speedup.median > 0)
		fprintf(stream, "Verified:         %s\n",
			rk_paired_text(&scratch, &tuning->verified));
}

static json_t *ratio_json(const struct rk_ratio *ratio)
{
	return ratio->median > 0 ? json_pack("{sf sf sf}", "median", ratio->median, "low",
					     ratio->low, "high", ratio->high)
				 : json_null();
}

// Adds what loops and functions have alike.
static json_t *with_outcome(json_t *json, const struct rk_tuning *tuning,
			    const struct rk_choice *choice)
{
	const struct rk_usage *usage = rk_choice_usage(choice);
	json_t *tries = json_array();
	rk_each (try, &choice->tries)
		json_array_append_new(
			tries, json_string(rk_try_name(choice, tuning->db->compiler.family, try)));
	json_object_update_new(
		json,
		json_pack("{ss ss? so so so so so}", "verdict",
			  choice->verdict ? verdict_words[choice->verdict].key
					  : obstacle_words[choice->loop->obstacle].key,
			  "options", choice->set ? choice->set->name : NULL, "profile_percent",
			  tuning->heat ? json_real(choice->heat) : json_null(), "rounds",
			  usage->entries > 0 ? json_real(rk_usage_rounds(usage)) : json_null(),
			  "rare_share",
			  usage->tests > 0 ? json_real(rk_usage_rare_share(usage)) : json_null(),
			  "tries", tries, "measured", ratio_json(&choice->measured)));
	return json;
}

static json_t *function_json(const struct rk_tuning *tuning, const struct rk_choice *choice)
{
	RK_SCRATCH scratch = {0};
	return json_pack("{ss si ss}", "file", path_of(&scratch, tuning, choice->file), "line",
			 choice->function->line, "function", function_of(&scratch, choice));
}

static json_t *coverage_json(const struct rk_tuning *tuning)
{
	const struct rk_loop_coverage *c = &tuning->coverage;
	return tuning->heat
		       ? json_pack("{sf sf sf}", "in_loops_percent", c->looped, "by_loops_percent",
				   covered_percent(c, c->by_loop), "covered_percent",
				   covered_percent(c, c->by_loop + c->by_function))
		       : json_null();
}

static json_t *loop_json(const struct rk_tuning *tuning, const struct rk_choice *choice)
{
	RK_SCRATCH scratch = {0};
	const struct rk_segment *segment = &choice->segment;
	json_t *weights = json_array();
	for (uint32_t i = 0; i < segment->num_weights; i++)
		json_array_append_new(weights, json_integer(segment->weights[i]));
	return json_pack("{ss si ss ss ss ss si si si so so}", "file",
			 path_of(&scratch, tuning, choice->file), "line", choice->loop->line,
			 "function", function_of(&scratch, choice), "stream",
			 rk_stream_text(&scratch, &choice->file->stream, choice->loop->node),
			 "shape", segment->shape, "traits",
			 rk_traits_text(&scratch, segment->traits), "statements",
			 segment->statements, "operands", segment->operands, "operators",
			 segment->operators, "weights", weights, "proxy_speedup",
			 choice->range ? json_real(choice->range->speedup) : json_null());
}

json_t *rk_tuning_json(const struct rk_tuning *tuning)
{
	RK_SCRATCH scratch = {0};
	struct rates rates = rates_of(tuning);
	json_t *loops = json_array(), *functions = json_array(), *skipped = json_array();
	rk_each (choice, &tuning->choices)
		json_array_append_new(
			choice->loop ? loops : functions,
			with_outcome((choice->loop ? loop_json : function_json)(tuning, choice),
				     tuning, choice));
	rk_each (file, &tuning->files)
		if (file->problem)
			json_array_append_new(
				skipped, json_pack("{ss ss}", "file",
						   path_of(&scratch, tuning, file), "problem",
						   rk_printable(&scratch, rk_str(file->problem))));
	return json_pack("{si ss ss si si si si so so so so so so}", "version", RK_JSON_VERSION,
			 "compiler", rk_family_names[tuning->db->compiler.family], "match",
			 strategy_name(tuning), "candidates", rates.candidates, "template_matches",
			 rates.similar, "range_matches", rates.in_range, "chosen",
			 rates.verdicts[RK_CHOSEN], "speedup",
			 ratio_json(&tuning->verified.speedup), "control",
			 ratio_json(&tuning->verified.control), "skipped", skipped, "coverage",
			 coverage_json(tuning), "loops", loops, "functions", functions);
}
