#include "report/tune.h"

#include "report/words.h"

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
	[RK_NOT_TRIED] = {"not-tried", "not tried within --budget"},
	[RK_OUTPUT_DIFFERS] = {"output-differs", "changed the output"},
	[RK_NO_WIN] = {"no-win", "did not win"},
	[RK_CHOSEN] = {"chosen", "get options"},
};

struct rates {
	uint32_t obstacles[RK_NUM_OBSTACLES], verdicts[RK_NUM_TUNE_VERDICTS];
	uint32_t candidates, similar, in_range, skipped_files;
};

static struct rates rates_of(const struct rk_tuning *tuning)
{
	struct rates rates = {0};
	rk_each (choice, &tuning->choices) {
		rates.obstacles[choice->loop->obstacle]++;
		rates.verdicts[choice->verdict]++;
		rates.candidates += choice->verdict > RK_LEFT_ALONE;
		rates.similar += choice->verdict > RK_NO_TEMPLATE;
		rates.in_range += choice->verdict > RK_NO_RANGE;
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
	const char *inside = rk_path_inside(tuning->root, file->compile->path);
	return rk_printable(arena, rk_str(inside ? inside : file->compile->path));
}

static const char *function_of(struct rk_arena *arena, const struct rk_choice *choice)
{
	return rk_printable(arena,
			    rk_str(choice->file->functions.data[choice->loop->function].name));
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
	if (tuning->profiled)
		fprintf(stream, "; %.1f%% of the profile", choice->heat);
	if (choice->measured.median > 0)
		fprintf(stream, "; %.3fx measured", choice->measured.median);
	fputs(")\n", stream);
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
			print_choice(stream, tuning, choice);
	fputs(rates.verdicts[RK_CHOSEN] ? "\n" : "Nothing worth changing.\n\n", stream);
	fprintf(stream, "Files read:       %u of %u\n", tuning->files.len - rates.skipped_files,
		tuning->files.len);
	fprintf(stream, "Loops left alone: %u of %u\n", rates.verdicts[RK_LEFT_ALONE],
		tuning->choices.len);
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

static json_t *choice_json(const struct rk_tuning *tuning, const struct rk_choice *choice)
{
	RK_SCRATCH scratch = {0};
	const struct rk_segment *segment = &choice->segment;
	json_t *weights = json_array();
	for (uint32_t i = 0; i < segment->num_weights; i++)
		json_array_append_new(weights, json_integer(segment->weights[i]));
	return json_pack(
		"{ss si ss ss ss ss si si si so ss ss? so so so}", "file",
		path_of(&scratch, tuning, choice->file), "line", choice->loop->line, "function",
		function_of(&scratch, choice), "stream",
		rk_stream_text(&scratch, &choice->file->stream, choice->loop->node), "shape",
		segment->shape, "traits", rk_traits_text(&scratch, segment->traits), "statements",
		segment->statements, "operands", segment->operands, "operators", segment->operators,
		"weights", weights, "verdict",
		choice->verdict ? verdict_words[choice->verdict].key
				: obstacle_words[choice->loop->obstacle].key,
		"options", choice->set ? choice->set->name : NULL, "proxy_speedup",
		choice->range ? json_real(choice->range->speedup) : json_null(), "profile_percent",
		tuning->profiled ? json_real(choice->heat) : json_null(), "measured",
		ratio_json(&choice->measured));
}

json_t *rk_tuning_json(const struct rk_tuning *tuning)
{
	RK_SCRATCH scratch = {0};
	struct rates rates = rates_of(tuning);
	json_t *loops = json_array(), *skipped = json_array();
	rk_each (choice, &tuning->choices)
		json_array_append_new(loops, choice_json(tuning, choice));
	rk_each (file, &tuning->files)
		if (file->problem)
			json_array_append_new(
				skipped, json_pack("{ss ss}", "file",
						   path_of(&scratch, tuning, file), "problem",
						   rk_printable(&scratch, rk_str(file->problem))));
	return json_pack("{si ss ss si si si si so so so so}", "version", RK_JSON_VERSION,
			 "compiler", rk_family_names[tuning->db->compiler.family], "match",
			 strategy_name(tuning), "candidates", rates.candidates, "template_matches",
			 rates.similar, "range_matches", rates.in_range, "chosen",
			 rates.verdicts[RK_CHOSEN], "speedup",
			 ratio_json(&tuning->verified.speedup), "control",
			 ratio_json(&tuning->verified.control), "skipped", skipped, "loops", loops);
}
