#include "report/yield.h"

#include "report/words.h"

#include <inttypes.h>

enum {
	NAME_WIDTH = 60
};

static const struct rk_words verdicts[RK_NUM_VERDICTS] = {
	[RK_YIELDS] = {"yield", "yield"},
	[RK_SHARES_YIELD] = {"shared", "shares a yield"},
	[RK_DOES_NOT_PAY] = {"does_not_pay", "does not pay"},
	[RK_UNSAFE] = {"unsafe", "unsafe"},
	[RK_OUTSIDE_TASKS] = {"outside_tasks", "not in a task"},
	[RK_NOT_MOVABLE] = {"not_movable", "cannot be moved"},
	[RK_DROPPED] = {"dropped", "dropped"},
};

static const char *const bases[] = {
	[RK_FROM_COUNTS] = "counts",
	[RK_FROM_NEIGHBOURS] = "samples",
	[RK_FROM_MISSES] = "misses",
	[RK_FROM_NOTHING] = "none",
};

static const struct rk_position *position_of(const struct rk_binary *binary,
					     const struct rk_yield_candidate *c)
{
	return &binary->bodies[c->function]->insns[c->insn].position;
}

// NULL if there is no line.
static const char *file_of(struct rk_arena *arena, const struct rk_binary *binary,
			   const struct rk_position *position)
{
	return rk_position_line(position)
		       ? rk_printable(arena, rk_str(binary->units.files.text.data[position->file]))
		       : NULL;
}

static const char *name_of(struct rk_arena *arena, const struct rk_binary *binary,
			   uint32_t function)
{
	return rk_display_name(arena, rk_binary_function(binary, function)->name);
}

// Loads outside tasks come last, since a program's start-up may have many.
static int compare_shares(const void *left, const void *right)
{
	const struct rk_yield_candidate *a = left, *b = right;
	if ((a->verdict == RK_OUTSIDE_TASKS) != (b->verdict == RK_OUTSIDE_TASKS))
		return a->verdict == RK_OUTSIDE_TASKS ? 1 : -1;
	return a->share != b->share ? RK_COMPARE(b->share, a->share)
				    : RK_COMPARE(a->address, b->address);
}

static struct rk_yield_candidate *by_share(struct rk_arena *arena,
					   const struct rk_yield_result *result)
{
	struct rk_yield_candidate *list =
		rk_arena_clone(arena, result->candidates.data, result->candidates.len);
	rk_sort(list, result->candidates.len, sizeof(*list), compare_shares);
	return list;
}

static void report_candidate(FILE *stream, const struct rk_binary *binary,
			     const struct rk_yield_candidate *c)
{
	RK_SCRATCH scratch = {0};
	const char *file = file_of(&scratch, binary, position_of(binary, c));
	const char *place = file ? rk_format(&scratch, "%s:%u", rk_path_base(file),
					     position_of(binary, c)->line)
				 : rk_format(&scratch, "0x%" PRIx64, c->address);
	const char *wait = c->basis == RK_FROM_NOTHING
				   ? "?"
				   : rk_format(&scratch, "%s%.1f",
					       c->basis == RK_FROM_COUNTS ? "" : "~", c->wait_ns);
	fprintf(stream, "%6.1f%% %8s %5.0f%% %8.1f %8.1f  %-15s  %s in %s\n", 100 * c->share, wait,
		100 * c->likelihood, c->cost_ns, c->gain_ns, verdicts[c->verdict].phrase, place,
		rk_shorten(&scratch, name_of(&scratch, binary, c->function), NAME_WIDTH));
	if (c->why)
		fprintf(stream, "%44s%s\n", "", rk_printable(&scratch, rk_str(c->why)));
	if (c->speedup > 0)
		fprintf(stream, "%44stimed: %.3fx with it\n", "", c->speedup);
}

static void report_candidates(FILE *stream, const struct rk_yield_result *result, uint32_t most)
{
	RK_SCRATCH scratch = {0};
	const struct rk_yield_candidate *list = by_share(&scratch, result);
	uint32_t shown = RK_MIN(most, result->candidates.len);
	if (shown)
		fprintf(stream, "\n%7s %8s %6s %8s %8s  %-15s  %s\n", "samples", "wait ns", "miss",
			"cost ns", "gain ns", "verdict", "load");
	bool rough = false;
	for (uint32_t i = 0; i < shown; i++) {
		report_candidate(stream, result->binary, &list[i]);
		rough |= list[i].basis == RK_FROM_NEIGHBOURS || list[i].basis == RK_FROM_MISSES;
	}
	if (shown && shown < result->candidates.len)
		fprintf(stream, "and %u more; see --topn or --json\n",
			result->candidates.len - shown);
	if (rough)
		fputs("\n~ is rough. For the time per load, add a --profile from 'rekindle "
		      "instrument "
		      "--edges'.\n",
		      stream);
}

static void report_skipped(FILE *stream, const struct rk_yield_result *result, uint32_t most)
{
	RK_SCRATCH scratch = {0};
	if (result->skipped.len)
		fprintf(stream, "\nFunctions in tasks that were left alone: %u\n",
			result->skipped.len);
	for (uint32_t i = 0; i < RK_MIN(most, result->skipped.len); i++) {
		const struct rk_skipped_function *skipped = &result->skipped.data[i];
		fprintf(stream, "  %s: %s\n",
			rk_shorten(&scratch, name_of(&scratch, result->binary, skipped->function),
				   NAME_WIDTH),
			rk_printable(&scratch, rk_str(skipped->why)));
	}
}

// It may have been inlined.
static const char *function_of(struct rk_arena *arena, const struct rk_binary *binary,
			       const struct rk_shared_use *use)
{
	const struct rk_body *body = binary->bodies[use->function];
	uint32_t scope = use->scope;
	return scope && body->scopes[scope].name ? rk_display_name(arena, body->scopes[scope].name)
						 : name_of(arena, binary, use->function);
}

static void report_shared(FILE *stream, const struct rk_yield_result *result, uint32_t most)
{
	RK_SCRATCH scratch = {0};
	if (!result->shared.len)
		return;
	fprintf(stream, "\nPlaces where tasks may share state: %u\n", result->shared.len);
	for (uint32_t i = 0; i < RK_MIN(most, result->shared.len); i++) {
		const struct rk_shared_use *use = &result->shared.data[i];
		if (!i || use[-1].task != use->task || use[-1].waits != use->waits)
			fprintf(stream, "  %s %s:\n", name_of(&scratch, result->binary, use->task),
				use->waits ? "waits for its turn, and yields no more, at"
					   : "is not interleaved, because");
		fprintf(stream, "    %s (in %s)\n", rk_printable(&scratch, rk_str(use->why)),
			rk_shorten(&scratch, function_of(&scratch, result->binary, use),
				   NAME_WIDTH));
	}
	fputs("If other tasks may run around and inside such a function, name it with --vouch.\n",
	      stream);
}

static const char *plural(uint32_t count)
{
	return count == 1 ? "" : "s";
}

void rk_report_yield(FILE *stream, const struct rk_yield_result *result, uint32_t most)
{
	if (result->num_functions)
		fprintf(stream, "Inserted %u yield%s and %u scavenger check%s in %u function%s.\n",
			result->num_yields, plural(result->num_yields), result->num_checks,
			plural(result->num_checks), result->num_functions,
			plural(result->num_functions));
	else
		fputs("Inserted nothing: the program runs as it did.\n", stream);
	if (result->num_fences)
		fprintf(stream,
			"Yields are off during %u call%s that may hold a lock or call back.\n",
			result->num_fences, plural(result->num_fences));
	fprintf(stream, "A miss takes %.0f ns here, and a switch %.1f ns.\n",
		result->machine.miss_ns, result->machine.switch_ns);
	const struct rk_measure *timing = &result->timing;
	if (result->verified)
		fprintf(stream,
			"With yields the command ran %.2fx as fast (%.2f to %.2f); the original "
			"against itself, %.2fx.\n",
			timing->speedup.median, timing->speedup.low, timing->speedup.high,
			timing->control.median);
	report_candidates(stream, result, most);
	report_shared(stream, result, most);
	report_skipped(stream, result, most);
}

static json_t *real_or_null(double value)
{
	return value > 0 ? json_real(value) : json_null();
}

static json_t *candidate_json(const struct rk_binary *binary, const struct rk_yield_candidate *c)
{
	RK_SCRATCH scratch = {0};
	return json_pack("{ss ss? sI ss sf so sf sf sf sf ss ss ss? so}", "function",
			 name_of(&scratch, binary, c->function), "file",
			 file_of(&scratch, binary, position_of(binary, c)), "line",
			 (json_int_t)position_of(binary, c)->line, "address",
			 rk_format(&scratch, "0x%" PRIx64, c->address), "share", c->share,
			 "executions", real_or_null(c->executions), "wait_ns", c->wait_ns,
			 "miss_likelihood", c->likelihood, "cost_ns", c->cost_ns, "gain_ns",
			 c->gain_ns, "basis", bases[c->basis], "verdict", verdicts[c->verdict].key,
			 "reason", c->why ? rk_printable(&scratch, rk_str(c->why)) : NULL,
			 "speedup", real_or_null(c->speedup));
}

static json_t *shared_json(const struct rk_yield_result *result)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = result->binary;
	json_t *list = json_array();
	rk_each (use, &result->shared) {
		const struct rk_position *position = &use->position;
		json_array_append_new(
			list, json_pack("{ss ss ss? sI sb ss}", "task",
					name_of(&scratch, binary, use->task), "function",
					function_of(&scratch, binary, use), "file",
					file_of(&scratch, binary, position), "line",
					(json_int_t)position->line, "waits", use->waits, "reason",
					rk_printable(&scratch, rk_str(use->why))));
	}
	return list;
}

json_t *rk_yield_json(const struct rk_yield_result *result)
{
	RK_SCRATCH scratch = {0};
	json_t *candidates = json_array(), *skipped = json_array(), *timing = json_null();
	const struct rk_yield_candidate *list = by_share(&scratch, result);
	for (uint32_t i = 0; i < result->candidates.len; i++)
		json_array_append_new(candidates, candidate_json(result->binary, &list[i]));
	rk_each (function, &result->skipped)
		json_array_append_new(
			skipped,
			json_pack("{ss ss}", "function",
				  name_of(&scratch, result->binary, function->function), "reason",
				  rk_printable(&scratch, rk_str(function->why))));
	if (result->verified)
		timing = json_pack("{sf sf sf sf}", "speedup", result->timing.speedup.median, "low",
				   result->timing.speedup.low, "high", result->timing.speedup.high,
				   "control", result->timing.control.median);
	return json_pack("{si sI sI sI sI sf sf so so so so}", "version", RK_JSON_VERSION, "yields",
			 (json_int_t)result->num_yields, "scavenger_checks",
			 (json_int_t)result->num_checks, "functions",
			 (json_int_t)result->num_functions, "guarded_calls",
			 (json_int_t)result->num_fences, "miss_ns", result->machine.miss_ns,
			 "switch_ns", result->machine.switch_ns, "timing", timing, "candidates",
			 candidates, "skipped", skipped, "shared", shared_json(result));
}
