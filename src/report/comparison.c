#include "report/comparison.h"

#include "report/words.h"

#include <inttypes.h>
#include <math.h>

#define BRIEF_RESOLUTION 0.01 // of a command so brief that the user should know

static const struct rk_words event_words[RK_NUM_EVENTS] = {
	[RK_INSTRUCTIONS] = {"instructions", "Instructions"},
	[RK_TAKEN_BRANCHES] = {"taken_branches", "Taken branches"},
	[RK_INSTRUCTION_MISSES] = {"instruction_misses", "Instruction cache misses"},
	[RK_DATA_MISSES] = {"data_misses", "Data cache misses"},
	[RK_LAST_LEVEL_MISSES] = {"last_level_misses", "Last-level cache misses"},
};

static const struct rk_words checked_words[] = {
	[RK_CHECK_BOTH] = {"both", "Output and status are the same."},
	[RK_CHECK_STDOUT] = {"stdout",
			     "Standard output and status are the same. Standard error varies "
			     "from run to run, and was not compared."},
	[RK_CHECK_NEITHER] = {"neither", "The status is the same. The output was not compared."},
};

static double percent(double speedup)
{
	return 100 * (speedup - 1);
}

static void report_speedup(FILE *stream, const struct rk_measure *measure)
{
	RK_SCRATCH scratch = {0};
	const struct rk_ratio *speedup = &measure->speedup;
	fprintf(stream, " %+8.1f%% %20s %+8.1f%%\n", percent(speedup->median),
		isinf(speedup->high) ? "too few rounds"
				     : rk_format(&scratch, "%+.1f%% to %+.1f%%",
						 percent(speedup->low), percent(speedup->high)),
		percent(measure->control.median));
}

static void report_times(FILE *stream, const char *clock, const struct rk_measure *measure)
{
	bool is_brief = measure->baseline < 1;
	double unit = is_brief ? 1e-3 : 1;
	fprintf(stream, "  %-9s %9.2f %-2s %9.2f %-2s", clock, measure->baseline / unit,
		is_brief ? "ms" : "s", measure->candidate / unit, is_brief ? "ms" : "s");
	report_speedup(stream, measure);
}

static void report_events(FILE *stream, const struct rk_comparison *c)
{
	fprintf(stream, "  %-24s %15s %15s %9s %20s %9s\n", "Simulated", "Before", "After",
		"Speedup", "Interval", "Control");
	for (int i = 0; i < RK_NUM_EVENTS; i++)
		fprintf(stream, "  %-24s %15" PRIu64 " %15" PRIu64 "\n", event_words[i].phrase,
			c->baseline_events.counts[i], c->candidate_events.counts[i]);
	fprintf(stream, "  %-24s %15.0f %15.0f", "Estimated cycles", c->cpu.baseline,
		c->cpu.candidate);
	report_speedup(stream, &c->cpu);
}

static void report_finding(FILE *stream, const struct rk_comparison *c, const char *baseline,
			   const char *candidate)
{
	if (c->finding == RK_WITHIN_NOISE) {
		fprintf(stream, "The difference between %s and %s is within the noise.", baseline,
			candidate);
		if (isinf(c->cpu.speedup.high))
			fprintf(stream, " It takes %d rounds to show one; raise --budget.",
				RK_LEAST_RUNNING_ROUNDS);
		else if (c->cpu.resolution > BRIEF_RESOLUTION)
			fprintf(stream, " The command is brief, and %g ms a run counts as noise.",
				1e3 * RK_NEGLIGIBLE_SECONDS);
		fputc('\n', stream);
		return;
	}
	bool by_wall = rk_measure_finding(&c->wall) != RK_WITHIN_NOISE;
	double speedup = (by_wall ? c->wall : c->cpu).speedup.median;
	fprintf(stream, "Compared with %s, %s is %.1f%% %s in %s.\n", baseline, candidate,
		percent(fmax(speedup, 1 / speedup)), c->finding == RK_FASTER ? "faster" : "slower",
		c->is_simulated ? "estimated cycles"
		: by_wall	? "wall time"
				: "CPU time");
}

void rk_report_comparison(FILE *stream, const struct rk_comparison *comparison,
			  const char *baseline, const char *candidate)
{
	RK_SCRATCH scratch = {0};
	baseline = rk_printable(&scratch, rk_str(baseline));
	candidate = rk_printable(&scratch, rk_str(candidate));
	if (comparison->difference) {
		fprintf(stream,
			"With %s in the place of %s, the command behaves differently: it %s.\n",
			candidate, baseline,
			rk_printable(&scratch, rk_str(comparison->difference)));
		return;
	}
	fprintf(stream, "%s\n",
		comparison->printed_nothing ? "The status is the same. The command printed nothing "
					      "that could be compared."
					    : checked_words[comparison->checked].phrase);
	if (comparison->is_simulated) {
		report_events(stream, comparison);
	} else {
		fprintf(stream, "  %-9s %12s %12s %9s %20s %9s\n",
			rk_format(&scratch, "%u round%s", comparison->rounds,
				  comparison->rounds == 1 ? "" : "s"),
			"Before", "After", "Speedup", "95% interval", "Control");
		report_times(stream, "CPU time", &comparison->cpu);
		report_times(stream, "Wall time", &comparison->wall);
	}
	report_finding(stream, comparison, baseline, candidate);
	if (comparison->is_emulated)
		fputs("The builds are for another architecture. An emulator's times say nothing "
		      "about their speed there.\n",
		      stream);
}

static json_t *ratio_json(const struct rk_ratio *ratio)
{
	bool is_bounded = !isinf(ratio->high);
	return json_pack("{sf so so}", "median", ratio->median, "low",
			 is_bounded ? json_real(ratio->low) : json_null(), "high",
			 is_bounded ? json_real(ratio->high) : json_null());
}

static json_t *measure_json(const struct rk_measure *measure)
{
	return json_pack("{sf sf so so}", "baseline", measure->baseline, "candidate",
			 measure->candidate, "speedup", ratio_json(&measure->speedup), "control",
			 ratio_json(&measure->control));
}

static json_t *events_json(const struct rk_comparison *c)
{
	json_t *events = json_pack("{so}", "cycles", measure_json(&c->cpu));
	for (int i = 0; i < RK_NUM_EVENTS; i++)
		json_object_set_new(events, event_words[i].key,
				    json_pack("{sI sI}", "baseline",
					      (json_int_t)c->baseline_events.counts[i], "candidate",
					      (json_int_t)c->candidate_events.counts[i]));
	return events;
}

json_t *rk_comparison_json(const struct rk_comparison *comparison)
{
	static const char *const findings[] = {
		[RK_WITHIN_NOISE] = "within-noise", [RK_FASTER] = "faster", [RK_SLOWER] = "slower"};
	RK_SCRATCH scratch = {0};
	const char *difference = comparison->difference;
	bool is_timed = !difference && !comparison->is_simulated;
	return json_pack(
		"{si ss ss? ss sb sb si so? so? so?}", "version", RK_JSON_VERSION, "verdict",
		difference ? "differs" : findings[comparison->finding], "difference",
		difference ? rk_printable(&scratch, rk_str(difference)) : NULL, "compared_output",
		checked_words[comparison->checked].key, "namespace", comparison->used_namespace,
		"emulated", comparison->is_emulated, "rounds", (int)comparison->rounds, "cpu",
		is_timed ? measure_json(&comparison->cpu) : NULL, "wall",
		is_timed ? measure_json(&comparison->wall) : NULL, "simulated",
		difference || is_timed ? NULL : events_json(comparison));
}

void rk_report_optimized(FILE *stream, const struct rk_optimize_job *job,
			 const struct rk_optimized *result)
{
	RK_SCRATCH scratch = {0};
	rk_report_comparison(stream, &result->comparison, job->carry.new.path,
			     "the optimized build");
	fprintf(stream, result->is_written ? "Wrote %s.\n" : "Did not write %s.\n",
		rk_printable(&scratch, rk_str(job->output)));
}

json_t *rk_optimized_json(const struct rk_optimized *result)
{
	json_t *report = rk_comparison_json(&result->comparison);
	json_object_set_new(report, "written", json_boolean(result->is_written));
	return report;
}
