#include "tune/verify.h"

#define LEAST_GAIN 0.01
enum {
	FIRST_GROUPS = 8
};

struct bench {
	const struct rk_verification *v;
	struct rk_workshop shop;
	double deadline;
};

static void close_bench(struct bench *b)
{
	rk_workshop_close(&b->shop);
}

// `timing` is all zeros if the changes do not build, or change the output.
static struct rk_error *measure(struct bench *b, const rk_changes *changes, uint32_t rounds,
				struct rk_measure *timing, enum rk_tune_verdict *verdict)
{
	bool built;
	struct rk_comparison comparison = {0};
	RK_TRY(rk_workshop_build(&b->shop, RK_CANDIDATE, changes, &built));
	b->shop.judge.rules.rounds = rounds;
	if (built)
		RK_TRY(rk_judge_compare(&b->shop.arena, &b->shop.judge, &comparison));
	b->v->progress(changes, built ? &comparison : NULL);
	*timing = comparison.difference ? (struct rk_measure){0} : comparison.cpu;
	*verdict = !built				 ? RK_WARNS
		   : comparison.difference		 ? RK_OUTPUT_DIFFERS
		   : rk_measure_wins(timing, LEAST_GAIN) ? RK_CHOSEN
							 : RK_NO_WIN;
	return NULL;
}

static void set_verdicts(const rk_changes *changes, enum rk_tune_verdict verdict)
{
	rk_each (change, changes)
		(*change)->verdict = verdict;
}

static struct rk_error *try_group(struct bench *b, struct rk_choice **first, uint32_t count)
{
	if (rk_clock() >= b->deadline)
		return NULL;
	rk_changes group = {first, count, count};
	struct rk_measure paired;
	enum rk_tune_verdict verdict;
	RK_TRY(measure(b, &group, b->v->rounds, &paired, &verdict));
	// A loser may hide a winner.
	if (count > 1 && (verdict != RK_NO_WIN || paired.speedup.high < 1 - LEAST_GAIN)) {
		RK_TRY(try_group(b, first, count / 2));
		return try_group(b, first + count / 2, count - count / 2);
	}
	set_verdicts(&group, verdict);
	if (count == 1)
		(*first)->measured = paired.speedup;
	return NULL;
}

static double sure_gain(const struct rk_choice *choice)
{
	return (choice->heat > 0 ? choice->heat : 1) * (1 - 1 / choice->measured.low);
}

// Winners can spoil each other. Then the best one gets a chance alone, with those that were
// measured as one with it.
static struct rk_error *confirm(struct bench *b, const rk_changes *changes, struct rk_measure *out)
{
	RK_SCRATCH scratch = {0};
	rk_changes winners = {0}, best = {0};
	const struct rk_choice *top = NULL;
	rk_each (change, changes)
		if ((*change)->verdict == RK_CHOSEN) {
			rk_push(&scratch, &winners, *change);
			if (!top || sure_gain(*change) > sure_gain(top))
				top = *change;
		}
	rk_each (winner, &winners)
		if (*winner == top || (top->lane && (*winner)->lane == top->lane))
			rk_push(&scratch, &best, *winner);
	while (winners.len) {
		struct rk_measure paired;
		enum rk_tune_verdict verdict;
		RK_TRY(measure(b, &winners, 2 * b->v->rounds, &paired, &verdict));
		set_verdicts(&winners, verdict);
		if (verdict == RK_CHOSEN) {
			*out = paired;
			break;
		}
		winners = best.len < winners.len ? best : (rk_changes){0};
	}
	return NULL;
}

struct rk_error *rk_verify(const struct rk_verification *verification, const rk_changes *changes,
			   struct rk_measure *out)
{
	*out = (struct rk_measure){0};
	if (!changes->len)
		return NULL;
	RK_CLEANUP(close_bench) struct bench bench = {.v = verification};
	RK_TRY(rk_workshop_open(&verification->project, changes, &bench.shop));
	set_verdicts(changes, RK_NOT_TRIED);
	bench.deadline = rk_clock() + verification->budget;
	uint32_t size = (changes->len + FIRST_GROUPS - 1) / FIRST_GROUPS;
	for (uint32_t i = 0; i < changes->len; i += size)
		RK_TRY(try_group(&bench, changes->data + i, RK_MIN(size, changes->len - i)));
	return confirm(&bench, changes, out);
}

// What the database proposed counts for nothing here: a loop is a candidate, or it stays as it is.
static rk_changes take_candidates(struct rk_arena *arena, rk_choices *choices)
{
	rk_changes candidates = {0};
	rk_each (choice, choices) {
		if (choice->tries.len)
			rk_push(arena, &candidates, choice);
		else if (choice->verdict == RK_CHOSEN)
			choice->verdict = RK_NOWHERE_TO_PUT;
		choice->set = NULL;
	}
	return candidates;
}

struct rk_error *rk_verify_search(struct rk_arena *arena, struct rk_pool *pool,
				  const struct rk_verification *verification, rk_loop_files *files,
				  rk_choices *choices, struct rk_measure *out)
{
	*out = (struct rk_measure){0};
	rk_changes candidates = take_candidates(arena, choices);
	if (!candidates.len)
		return NULL;
	const struct rk_project *project = &verification->project;
	RK_CLEANUP(close_bench) struct bench bench = {.v = verification};
	RK_TRY(rk_workshop_open(project, &candidates, &bench.shop));
	struct rk_race_rules rules = {pool,
				      files,
				      choices,
				      verification->rounds,
				      rk_clock() + verification->budget,
				      verification->found};
	bool sampled, built;
	RK_TRY(rk_race(arena, &bench.shop, &rules, &candidates, &sampled));
	if (!sampled)
		rk_warn(pool,
			"no samples fell on the hot functions, so options were timed one by one "
			"on the whole program. Samples need a build with symbols, and "
			"kernel.perf_event_paranoid at 2 or less");
	if (!rk_chosen(arena, choices, NULL).len)
		return NULL;
	RK_TRY(rk_workshop_build(&bench.shop, RK_CONTROL, &(rk_changes){0}, &built));
	return built ? confirm(&bench, &candidates, out)
		     : rk_error_new(
			       "the build works only at times: it failed on the unchanged sources");
}
