#include "report/recording.h"

#include "report/words.h"

#include <inttypes.h>

// Shares of a module's work. Inference fills the gaps between plain samples in a block.
#define ENOUGH_UNSEEN 0.02
#define ENOUGH_UNSEEN_PLAIN 0.1

enum {
	ENOUGH_SAMPLES = 100,
	MODULES_SHOWN = 5
};

static const struct rk_words ending_words[RK_NUM_ENDINGS] = {
	[RK_END_FULL] = {"full", "at full length"},
	[RK_END_SYSTEM_CALL] = {"system_call", "at a system call"},
	[RK_END_INSTRUCTION] = {"instruction", "at an instruction that is not modelled"},
	[RK_END_UNKNOWN] = {"unknown_value", "at a value that is not known"},
	[RK_END_MEMORY] = {"memory", "at memory that cannot be read"},
	[RK_END_BUDGET] = {"budget", "when they had cost enough"},
};

static double percent(const struct rk_tally *tally, uint64_t samples)
{
	return tally->samples ? 100 * (double)samples / (double)tally->samples : 0;
}

static bool is_enough(const struct rk_tally *tally, uint32_t module)
{
	return tally->modules.data[module - 1].samples >= ENOUGH_SAMPLES &&
	       rk_tally_unseen(tally, module) <=
		       (tally->plain ? ENOUGH_UNSEEN_PLAIN : ENOUGH_UNSEEN);
}

static int compare_modules(const void *left, const void *right)
{
	const struct rk_module *a = left, *b = right;
	return a->samples != b->samples ? RK_COMPARE(b->samples, a->samples)
					: strcmp(a->path, b->path);
}

static struct rk_module *busiest_first(struct rk_arena *arena, const struct rk_tally *tally)
{
	struct rk_module *modules = rk_arena_clone(arena, tally->modules.data, tally->modules.len);
	rk_sort(modules, tally->modules.len, sizeof(*modules), compare_modules);
	return modules;
}

static void report_verdict(FILE *stream, const struct rk_tally *tally, uint32_t module)
{
	RK_SCRATCH scratch = {0};
	const struct rk_module *own = &tally->modules.data[module - 1];
	bool enough = is_enough(tally, module);
	fprintf(stream,
		"%s for %s: %" PRIu64 " samples, and about %.1f%% of its work is on code that "
		"they did not see.%s\n",
		enough ? "Enough" : "Too few",
		rk_printable(&scratch, rk_str(rk_path_base(own->path))), own->samples,
		100 * rk_tally_unseen(tally, module),
		enough ? "" : " Record for longer, or raise --frequency.");
}

static const char *stop_path(struct rk_arena *arena, const struct rk_tally *tally,
			     const struct rk_stop *stop)
{
	return rk_printable(arena,
			    rk_str(tally->modules.data[rk_place_module(stop->place) - 1].path));
}

static void report_early_endings(FILE *stream, const struct rk_tally *tally)
{
	RK_SCRATCH scratch = {0};
	const struct rk_stop *stop = rk_tally_commonest_stop(tally);
	if (stop)
		fprintf(stream,
			"The instruction that ended most (%.1f%%) is %s, at 0x%" PRIx64 " in %s\n",
			percent(tally, stop->bursts), rk_stop_name(tally, stop),
			rk_place_address(stop->place),
			rk_path_base(stop_path(&scratch, tally, stop)));
	if (tally->continued)
		fprintf(stream, "%.1f%% were continued with a burst that began where they ended\n",
			percent(tally, tally->continued));
}

static json_t *stop_json(struct rk_arena *arena, const struct rk_tally *tally)
{
	const struct rk_stop *stop = rk_tally_commonest_stop(tally);
	if (!stop)
		return json_null();
	return json_pack("{s:s, s:s, s:I, s:I}", "instruction", rk_stop_name(tally, stop), "module",
			 stop_path(arena, tally, stop), "address",
			 (json_int_t)rk_place_address(stop->place), "bursts",
			 (json_int_t)stop->bursts);
}

void rk_report_recording(FILE *stream, const struct rk_recording *recording)
{
	RK_SCRATCH scratch = {0};
	const struct rk_tally *tally = &recording->tally;
	fprintf(stream, "Recorded %" PRIu64 " %s in %.2f s\n", tally->samples,
		tally->plain ? "plain samples" : "bursts", recording->seconds);
	const struct rk_module *modules = busiest_first(&scratch, tally);
	for (uint32_t m = 0; m < RK_MIN(tally->modules.len, MODULES_SHOWN) && modules[m].samples;
	     m++)
		fprintf(stream, "  %6.1f%%  %s\n", percent(tally, modules[m].samples),
			rk_printable(&scratch, rk_str(modules[m].path)));
	if (!tally->plain)
		fprintf(stream,
			"They hold %" PRIu64 " taken branches, %u at the median, and ended\n",
			tally->branches, rk_tally_median_length(tally));
	for (int ending = 0; ending < RK_NUM_ENDINGS; ending++)
		if (tally->endings[ending])
			fprintf(stream, "  %6.1f%%  %s\n", percent(tally, tally->endings[ending]),
				ending_words[ending].phrase);
	report_early_endings(stream, tally);
	if (recording->is_traced)
		fprintf(stream, "99%% of the stops of a thread were over within %.2f ms\n",
			1000 * recording->stop_seconds);
	for (uint32_t i = 0; i < recording->options.num_subjects; i++)
		if (recording->options.subjects[i].module)
			report_verdict(stream, tally, recording->options.subjects[i].module);
}

static json_t *profiles_json(struct rk_arena *arena, const struct rk_recording *recording)
{
	const struct rk_tally *tally = &recording->tally;
	json_t *list = json_array();
	for (uint32_t i = 0; i < recording->options.num_subjects; i++) {
		uint32_t module = recording->options.subjects[i].module;
		if (!module)
			continue;
		const struct rk_module *own = &tally->modules.data[module - 1];
		json_array_append_new(list,
				      json_pack("{s:s, s:I, s:f, s:b}", "module",
						rk_printable(arena, rk_str(own->path)), "samples",
						(json_int_t)own->samples, "unseen_percent",
						100 * rk_tally_unseen(tally, module), "enough",
						is_enough(tally, module)));
	}
	return list;
}

json_t *rk_recording_json(const struct rk_recording *recording)
{
	RK_SCRATCH scratch = {0};
	const struct rk_tally *tally = &recording->tally;
	json_t *endings = json_object(), *list = json_array();
	for (int ending = 0; !tally->plain && ending < RK_NUM_ENDINGS; ending++)
		json_object_set_new(endings, ending_words[ending].key,
				    json_integer((json_int_t)tally->endings[ending]));
	const struct rk_module *modules = busiest_first(&scratch, tally);
	for (uint32_t m = 0; m < tally->modules.len && modules[m].samples; m++)
		json_array_append_new(list,
				      json_pack("{s:s, s:I}", "path",
						rk_printable(&scratch, rk_str(modules[m].path)),
						"samples", (json_int_t)modules[m].samples));
	return json_pack("{s:i, s:s, s:f, s:I, s:I, s:I, s:i, s:o, s:o, s:I, s:f, s:o, s:o}",
			 "version", RK_JSON_VERSION, "mode", tally->plain ? "samples" : "bursts",
			 "seconds", recording->seconds, "samples", (json_int_t)tally->samples,
			 "lost", (json_int_t)tally->lost, "branches", (json_int_t)tally->branches,
			 "median_length", (int)rk_tally_median_length(tally), "endings", endings,
			 "commonest_ending", stop_json(&scratch, tally), "continued",
			 (json_int_t)tally->continued, "stop_seconds", recording->stop_seconds,
			 "modules", list, "profiles", profiles_json(&scratch, recording));
}
