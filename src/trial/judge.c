#include "trial/judge.h"

#include "binary/foreign.h"

#include <math.h>

// A later run hangs if it takes this many times as long as the first, and this many seconds more.
#define HANG_FACTOR 20
#define HANG_MARGIN 30.0
#define SURE_PATIENCE 3	       // times the first run, whatever the timeout is
#define SIMULATOR_SLOWDOWN 100 // at most
// Unless a budget is given, it is the time of this many runs, within these seconds.
#define BUDGET_RUNS 40
#define LEAST_BUDGET 30.0
#define MOST_BUDGET 600.0
// A simulated difference counts if it exceeds this share, and this many times the control's.
#define SIMULATED_NOISE 0.001
#define SIMULATED_STRAYS 3
#define CLEAR_LOSS 1.1	   // times the baseline's time
#define LEAST_SECONDS 1e-6 // that a run counts as

enum {
	MOST_ROUNDS = 5000,
	ENOUGH_ROUNDS = 13, // for a verdict that one disturbed round does not spoil
	ROUNDS_A_SKIP = 16, // for each so many rounds played, one more passes between looks
	DOUBTING_RUNS = 3,  // of the baseline, before a difference is blamed on the candidate
	EXCERPT_BYTES = 60, // of a line that differs
};

struct rk_error *rk_judge_open_with(const struct rk_rules *rules, rk_side_runner *runner,
				    void *context, struct rk_judge *out)
{
	*out = (struct rk_judge){.rules = *rules, .runner = runner, .context = context};
	if (rules->simulates)
		RK_TRY(rk_simulator_require());
	return rules->replays_input ? rk_replay_open(&out->input) : NULL;
}

struct rk_error *rk_judge_open(const struct rk_rules *rules, rk_variants *variants,
			       struct rk_judge *out)
{
	RK_TRY(rk_judge_open_with(rules, NULL, NULL, out));
	rk_each (variant, variants)
		if (variant->place &&
		    rk_is_foreign(variant->place) != rk_is_foreign(variant->candidate))
			return rk_error_new("%s and %s are for different architectures, so one "
					    "cannot take the other's place",
					    variant->place, variant->candidate);
	return rk_swap_open(variants,
			    (struct rk_swap_options){rules->avoids_namespace, rules->simulates},
			    &out->swap);
}

void rk_judge_close(struct rk_judge *judge)
{
	rk_swap_close(&judge->swap);
	rk_replay_close(&judge->input);
	rk_arena_deinit(&judge->arena);
}

struct rk_launch rk_judge_launch(struct rk_judge *judge, double slowdown)
{
	double limit = judge->rules.timeout, first = judge->reference.wall_seconds;
	if (judge->has_reference)
		limit = slowdown * fmin(HANG_FACTOR * first + HANG_MARGIN,
					limit > 0 ? fmax(limit, SURE_PATIENCE * first) : INFINITY);
	return (struct rk_launch){judge->rules.command, .input = &judge->input,
				  .time_limit = limit};
}

static struct rk_error *run_side(struct rk_arena *arena, struct rk_judge *judge, enum rk_side side,
				 struct rk_launch launch, struct rk_run *out)
{
	if (judge->runner)
		return judge->runner(arena, judge->context, side, launch, out);
	RK_TRY(rk_swap_run(arena, &judge->swap, side, launch, out));
	return rk_run_succeeded(out) ? rk_swap_require_use(&judge->swap) : NULL;
}

static struct rk_error *baseline_failure(const struct rk_judge *judge, const struct rk_run *run)
{
	RK_SCRATCH scratch = {0};
	const char *what = rk_run_failure(&scratch, run), *name = judge->rules.command[0];
	if (judge->has_reference)
		return rk_error_new(
			"the command does not work every time: with the unchanged program, "
			"%s first succeeded and later %s",
			name, what);
	return rk_error_new(
		"the command must succeed with the unchanged program, but %s %s%s", name, what,
		run->end == RK_RUN_TIMED_OUT
			? "; raise --timeout if it needs longer. A server needs a script "
			  "that runs its client and then stops it"
			: "");
}

static const char *excerpt(struct rk_arena *arena, struct rk_str text, size_t start)
{
	struct rk_str rest = rk_str_skip(text, start), line;
	if (!rk_str_next_line(&rest, &line))
		return "nothing";
	return rk_format(arena, "'%.*s'", RK_STR_ARG(rk_str_head(line, EXCERPT_BYTES)));
}

// NULL if they are the same.
static const char *first_difference(struct rk_arena *arena, const char *stream,
				    struct rk_str expected, struct rk_str found)
{
	if (rk_str_equal(expected, found))
		return NULL;
	size_t same = 0, start = 0, line = 1;
	for (; same < RK_MIN(expected.len, found.len) && expected.data[same] == found.data[same];
	     same++)
		if (found.data[same] == '\n') {
			start = same + 1;
			line++;
		}
	start = RK_MAX(start + EXCERPT_BYTES / 2, same) - EXCERPT_BYTES / 2;
	return rk_format(arena, "printed %s in place of %s, in line %zu of standard %s",
			 excerpt(arena, found, start), excerpt(arena, expected, start), line,
			 stream);
}

static enum rk_checked_output checked_output(const struct rk_judge *judge)
{
	return judge->rules.checked == RK_CHECK_BOTH && judge->stderr_varies ? RK_CHECK_STDOUT
									     : judge->rules.checked;
}

// How a run departs from the reference, or NULL.
static const char *departure(struct rk_arena *arena, const struct rk_judge *judge,
			     const struct rk_run *run)
{
	if (!rk_run_succeeded(run))
		return rk_run_failure(arena, run);
	enum rk_checked_output checked = checked_output(judge);
	const char *how =
		checked == RK_CHECK_NEITHER
			? NULL
			: first_difference(arena, "output", judge->reference.out, run->out);
	return how || checked != RK_CHECK_BOTH
		       ? how
		       : first_difference(arena, "error", judge->reference.err, run->err);
}

// Runs the baseline or the control. Of `out`, only the times last.
static struct rk_error *run_unchanged(struct rk_judge *judge, enum rk_side side, struct rk_run *out)
{
	RK_SCRATCH scratch = {0};
	RK_TRY(run_side(judge->has_reference ? &scratch : &judge->arena, judge, side,
			rk_judge_launch(judge, 1), out));
	if (!rk_run_succeeded(out))
		return baseline_failure(judge, out);
	if (!judge->has_reference)
		judge->reference = *out;
	judge->has_reference = true;
	judge->stderr_varies |= !rk_str_equal(judge->reference.err, out->err);
	const char *how = departure(&scratch, judge, out);
	return how ? rk_error_new(
			     "the output differs between runs of the unchanged program: one %s. "
			     "Leave times and other things that vary out of it%s",
			     how,
			     judge->rules.checked == RK_CHECK_BOTH ? ", or give --ignore-output"
								   : "")
		   : NULL;
}

// A clock or a race may make the baseline vary too, only not yet. So it gets more chances to.
static struct rk_error *run_candidate(struct rk_arena *arena, struct rk_judge *judge,
				      struct rk_run *out, const char **difference)
{
	RK_SCRATCH scratch = {0};
	RK_TRY(run_side(&scratch, judge, RK_CANDIDATE, rk_judge_launch(judge, 1), out));
	struct rk_run again;
	for (int i = 0; i < DOUBTING_RUNS && departure(&scratch, judge, out); i++)
		RK_TRY(run_unchanged(judge, RK_BASELINE, &again));
	*difference = departure(arena, judge, out);
	return NULL;
}

static struct rk_error *find_emulated(struct rk_judge *judge)
{
	rk_each (variant, judge->swap.variants)
		if (!judge->emulated && variant->ran && variant->place &&
		    rk_is_foreign(variant->place))
			judge->emulated = variant->place;
	return judge->emulated && judge->rules.simulates
		       ? rk_error_new("%s is for another architecture, so --simulate would count "
				      "the events of its emulator; compare on its own machine",
				      judge->emulated)
		       : NULL;
}

struct rk_error *rk_judge_run(struct rk_arena *arena, struct rk_judge *judge, enum rk_side side,
			      struct rk_run *out, const char **difference)
{
	return side == RK_CANDIDATE ? run_candidate(arena, judge, out, difference)
				    : run_unchanged(judge, side, out);
}

struct rk_error *rk_judge_prepare(struct rk_judge *judge)
{
	struct rk_run run;
	if (judge->has_reference)
		return NULL;
	RK_TRY(run_unchanged(judge, RK_BASELINE, &run));
	if (!judge->runner)
		RK_TRY(find_emulated(judge));
	return run_unchanged(judge, RK_BASELINE, &run);
}

struct round {
	double cpu[RK_NUM_SIDES], wall[RK_NUM_SIDES]; // seconds
};

typedef RK_VEC(struct round) rounds;

static struct rk_error *play_round(struct rk_arena *arena, struct rk_judge *judge,
				   struct round *out, const char **difference)
{
	uint64_t order = rk_mix(rk_mix(0, ++judge->draws), 1);
	uint64_t first = order % RK_NUM_SIDES, step = 1 + order / RK_NUM_SIDES % 2;
	rk_swap_start_round(&judge->swap);
	for (uint64_t turn = 0; turn < RK_NUM_SIDES && !*difference; turn++) {
		enum rk_side side = (enum rk_side)((first + turn * step) % RK_NUM_SIDES);
		struct rk_run run;
		RK_TRY(rk_judge_run(arena, judge, side, &run, difference));
		out->cpu[side] = fmax(run.cpu_seconds, LEAST_SECONDS);
		out->wall[side] = fmax(run.wall_seconds, LEAST_SECONDS);
	}
	return NULL;
}

static struct rk_measure measure_of(const rounds *played, bool of_wall, bool is_running)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = played->len;
	double *speedups = rk_arena_array(&scratch, double, count),
	       *controls = rk_arena_array(&scratch, double, count),
	       *baselines = rk_arena_array(&scratch, double, count),
	       *candidates = rk_arena_array(&scratch, double, count);
	for (uint32_t i = 0; i < count; i++) {
		const double *seconds = of_wall ? played->data[i].wall : played->data[i].cpu;
		baselines[i] = seconds[RK_BASELINE];
		candidates[i] = seconds[RK_CANDIDATE];
		speedups[i] = baselines[i] / candidates[i];
		controls[i] = baselines[i] / seconds[RK_CONTROL];
	}
	struct rk_ratio (*ratio_of)(double *, uint32_t) =
		is_running ? rk_running_ratio_of : rk_ratio_of;
	double baseline = rk_ratio_of(baselines, count).median;
	return (struct rk_measure){ratio_of(speedups, count), ratio_of(controls, count), baseline,
				   rk_ratio_of(candidates, count).median,
				   RK_NEGLIGIBLE_SECONDS / baseline};
}

static double budget_of(const struct rk_judge *judge)
{
	if (judge->rules.budget > 0)
		return judge->rules.budget;
	return fmin(MOST_BUDGET, fmax(LEAST_BUDGET, BUDGET_RUNS * judge->reference.wall_seconds));
}

static bool is_clear_loss(const double *seconds)
{
	return seconds[RK_CANDIDATE] > CLEAR_LOSS * seconds[RK_BASELINE] + RK_NEGLIGIBLE_SECONDS;
}

// Whether too few rounds for a verdict were played, and the user's budget does not settle that.
static bool needs_more(const struct rk_rules *rules, const rounds *played)
{
	bool always_lost = rules->pursues_losses;
	rk_each (round, played)
		always_lost &= is_clear_loss(round->cpu) || is_clear_loss(round->wall);
	return played->len < ENOUGH_ROUNDS && (rules->budget <= 0 || always_lost);
}

static struct rk_error *play_rounds(struct rk_arena *arena, struct rk_judge *judge,
				    struct rk_comparison *out)
{
	RK_SCRATCH scratch = {0};
	const struct rk_rules *rules = &judge->rules;
	double started = rk_clock(), budget = budget_of(judge);
	rounds played = {0};
	for (uint32_t next_look = 1;;) {
		struct round round;
		RK_TRY(play_round(arena, judge, &round, &out->difference));
		if (out->difference)
			return NULL;
		rk_push(&scratch, &played, round);
		double spent = rk_clock() - started;
		bool is_last = rules->rounds ? played.len == rules->rounds
					     : (spent >= budget && !needs_more(rules, &played)) ||
						       played.len == MOST_ROUNDS;
		if (rules->progress && !rules->rounds && !is_last)
			rules->progress("Seconds of timing", (uint32_t)spent,
					(uint32_t)fmax(budget, spent) + 1);
		if (!is_last && (rules->rounds || played.len < next_look))
			continue;
		next_look = played.len + played.len / ROUNDS_A_SKIP + 1;
		out->rounds = played.len;
		out->cpu = measure_of(&played, false, !rules->rounds);
		out->wall = measure_of(&played, true, !rules->rounds);
		if (is_last || rk_is_settled(&out->cpu, &out->wall, rules->least_speedup))
			return NULL;
	}
}

static struct rk_error *simulate_side(struct rk_judge *judge, enum rk_side side,
				      struct rk_events *out)
{
	RK_SCRATCH scratch = {0};
	const char *folder;
	RK_TRY(rk_swap_make_folder(&judge->swap, &folder));
	struct rk_launch launch = rk_judge_launch(judge, SIMULATOR_SLOWDOWN);
	launch.argv = rk_simulated_command(&scratch, launch.argv, folder);
	launch.is_slow_to_end = true;
	struct rk_run run;
	RK_TRY(run_side(&scratch, judge, side, launch, &run));
	if (!rk_run_succeeded(&run))
		return rk_error_new("the command works, but under callgrind it %s",
				    rk_run_failure(&scratch, &run));
	return rk_simulation_read(folder, judge->swap.variants, out);
}

// Counts repeat almost exactly, unless the program looks at clocks or has threads. One run of the
// control shows how far they stray.
static struct rk_error *simulate(struct rk_arena *arena, struct rk_judge *judge,
				 struct rk_comparison *out)
{
	struct rk_run run;
	RK_TRY(run_candidate(arena, judge, &run, &out->difference));
	if (out->difference)
		return NULL;
	struct rk_events events[RK_NUM_SIDES];
	double costs[RK_NUM_SIDES];
	for (enum rk_side side = 0; side < RK_NUM_SIDES; side++) {
		if (judge->rules.progress)
			judge->rules.progress("Simulated runs", side, RK_NUM_SIDES);
		RK_TRY(simulate_side(judge, side, &events[side]));
		costs[side] = rk_events_cost(&events[side]);
	}
	double speedup = costs[RK_BASELINE] / costs[RK_CANDIDATE],
	       control = costs[RK_BASELINE] / costs[RK_CONTROL],
	       margin = exp(fmax(SIMULATED_NOISE, SIMULATED_STRAYS * fabs(log(control))));
	out->cpu = out->wall = (struct rk_measure){{speedup, speedup / margin, speedup * margin},
						   {control, control / margin, control * margin},
						   .baseline = costs[RK_BASELINE],
						   .candidate = costs[RK_CANDIDATE]};
	out->rounds = 1;
	out->baseline_events = events[RK_BASELINE];
	out->candidate_events = events[RK_CANDIDATE];
	return NULL;
}

struct rk_error *rk_judge_compare(struct rk_arena *arena, struct rk_judge *judge,
				  struct rk_comparison *out)
{
	*out = (struct rk_comparison){.is_simulated = judge->rules.simulates,
				      .used_namespace = !judge->runner && !judge->swap.mirror};
	rk_swap_forget(&judge->swap);
	RK_TRY(rk_judge_prepare(judge));
	out->is_emulated = judge->emulated;
	rk_swap_forget(&judge->swap);
	struct rk_error *err = (out->is_simulated ? simulate : play_rounds)(arena, judge, out);
	if (judge->rules.progress)
		judge->rules.progress("", 1, 1);
	out->checked = checked_output(judge);
	out->printed_nothing =
		!judge->reference.out.len && (!judge->reference.err.len || judge->stderr_varies);
	if (!err && !out->difference)
		out->finding = rk_joint_finding(&out->cpu, &out->wall);
	return err;
}

bool rk_comparison_passes(const struct rk_comparison *comparison, const struct rk_rules *rules)
{
	return !comparison->difference &&
	       (rules->least_speedup <= 0 ||
		rk_surely_reaches(&comparison->cpu, &comparison->wall, rules->least_speedup));
}
