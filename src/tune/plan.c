// An option's promise has three parts: how well it suits the rounds and odds in the profile, what
// it gained on the database's nearest ranges, and what it gained in earlier searches on loops like
// this one. Only the order matters, since the search measures every option that it has time for.
#include "tune/plan.h"

#include "tune/function_options.h"

#include <math.h>

#define LEAST_PROMISE 0.2 // of an option that does not suit at all, where the best has 1
#define GAIN_WEIGHT 5.0	  // promise for each unit of speedup that the database saw
#define LESSON_PROMISE 2.0
#define LONG_LOOP 16.0 // rounds at which a loop is as much long as short
#define EVEN_ODDS 0.1  // the share of the rarer way at which branches are as even as lopsided

static double longness(const struct rk_usage *usage, double rounds)
{
	double mean = rk_usage_rounds(usage);
	return mean / (mean + rounds);
}

static double evenness(const struct rk_usage *usage)
{
	double rare = rk_usage_rare_share(usage);
	return rare / (rare + EVEN_ODDS);
}

static double suitability(enum rk_suit suit, const struct rk_usage *usage)
{
	double looped = usage->looped / usage->percent, branchy = usage->tests > 0;
	switch (suit) {
	case RK_SUITS_LOOPS:
		return looped / 2;
	case RK_SUITS_LONG_LOOPS:
		return looped * longness(usage, LONG_LOOP);
	case RK_SUITS_SHORT_LOOPS:
		return looped * (1 - longness(usage, LONG_LOOP));
	case RK_SUITS_EVEN_ODDS:
		return branchy * evenness(usage);
	case RK_SUITS_LOPSIDED_ODDS:
		return branchy * (1 - evenness(usage));
	default:
		return 0.5;
	}
}

// 1 for a range that holds the segment, and towards 0 the less alike they are.
static double nearness(const struct rk_segment *segment, const char *shape, uint32_t traits,
		       uint32_t least, uint32_t most)
{
	double total = segment->total + 1.0,
	       nearest = RK_MIN(RK_MAX(segment->total, least), most) + 1.0;
	double distance = fabs(log(total / nearest)) + __builtin_popcount(traits ^ segment->traits);
	if (strcmp(shape, segment->shape) != 0)
		distance += 1 + fabs(log((double)rk_shape_slots(shape) / segment->num_weights));
	return exp(-distance);
}

// What the nearest range that chose this set gained by it.
static double trained_gain(const struct rk_database *db, const struct rk_segment *segment,
			   uint32_t set)
{
	double best = 0, gain = 0;
	rk_each (template, &db->templates)
		rk_each (range, &template->ranges) {
			double near = range->option_set == set
					      ? nearness(segment, template->shape, template->traits,
							 range->least, range->most)
					      : 0;
			if (near > best)
				best = near, gain = near * (range->speedup - 1);
		}
	return GAIN_WEIGHT * gain;
}

static double learned_promise(const struct rk_database *db, const struct rk_choice *choice,
			      uint32_t option)
{
	double best = 0;
	rk_each (lesson, &db->lessons)
		if (choice->segment.shape &&
		    (choice->loop ? !lesson->combination && lesson->range.option_set == option
				  : lesson->combination >> option & 1))
			best = fmax(best, nearness(&choice->segment, lesson->shape, lesson->traits,
						   lesson->range.least, lesson->range.most));
	return LESSON_PROMISE * best;
}

static void add_try(struct rk_arena *arena, const struct rk_database *db, struct rk_choice *choice,
		    uint32_t option, double suits, double trained)
{
	rk_push(arena, &choice->tries,
		(struct rk_try){option, LEAST_PROMISE + (1 - LEAST_PROMISE) * suits + trained +
						learned_promise(db, choice, option)});
}

static bool takes_pragmas(const struct rk_choice *choice, enum rk_family family)
{
	const struct rk_loop *loop = choice->loop;
	return rk_loop_is_innermost(choice->file, loop) && loop->has_place &&
	       (loop->simple_test || family != RK_GCC) && loop->obstacle != RK_HAS_OPTIONS &&
	       loop->obstacle != RK_COLD &&
	       !(rk_file_loosens_floats(choice->file, family) &&
		 choice->segment.traits & (RK_TRAIT_FLOATING | RK_TRAIT_CALLS));
}

static void plan_loop(struct rk_arena *arena, const struct rk_database *db,
		      struct rk_choice *choice)
{
	const struct rk_option_set *sets = rk_option_sets[db->compiler.family];
	const struct rk_usage *usage = &choice->loop->usage;
	for (uint32_t i = 1; sets[i].name; i++) {
		if (sets[i].attribute || !rk_option_set_is_safe(&sets[i], choice->segment.traits))
			continue;
		// Joining rounds pays once a loop has a few times as many.
		double suits = sets[i].unrolls ? longness(usage, 2.0 * sets[i].unrolls)
					       : 1 - longness(usage, LONG_LOOP);
		add_try(arena, db, choice, i, suits, trained_gain(db, &choice->segment, i));
	}
}

static bool is_at_o3(const struct rk_compile *compile)
{
	bool found = false;
	rk_each (word, &compile->argv)
		if (rk_str_starts(rk_str(*word), "-O"))
			found = strcmp(*word, "-O3") == 0;
	return found;
}

static void plan_function(struct rk_arena *arena, const struct rk_database *db,
			  struct rk_choice *choice)
{
	const struct rk_usage *usage = &choice->function->usage;
	enum rk_family family = db->compiler.family;
	add_try(arena, db, choice, 0, 1, 0);
	// Any option might move the roundings of floating point that was inlined here.
	if (family != RK_GCC || rk_file_loosens_floats(choice->file, family))
		return;
	uint32_t other_level = is_at_o3(choice->file->compile) ? RK_ONLY_BELOW_O3 : RK_ONLY_AT_O3;
	bool has_loops = usage->looped > 0 || choice->segment.shape;
	for (uint32_t i = 1; i < rk_num_function_options; i++) {
		const struct rk_function_option *option = &rk_function_options[i];
		bool needs_loops =
			option->suits >= RK_SUITS_LOOPS && option->suits <= RK_SUITS_SHORT_LOOPS;
		if (option->level != other_level && (has_loops || !needs_loops))
			add_try(arena, db, choice, i, suitability(option->suits, usage), 0);
	}
}

static int compare_tries(const void *x, const void *y)
{
	const struct rk_try *a = x, *b = y;
	return RK_COMPARE(b->promise, a->promise) ?: RK_COMPARE(a->option, b->option);
}

static void add_functions(struct rk_arena *arena, const rk_loop_files *files, rk_choices *choices)
{
	RK_SCRATCH scratch = {0};
	struct rk_map by_loop = {0};
	for (uint32_t i = 0; i < choices->len; i++)
		rk_map_add(&scratch, &by_loop, (uintptr_t)choices->data[i].loop, i);
	rk_each (file, files)
		rk_each (function, &file->functions) {
			if (!function->has_place || function->usage.percent < RK_HOT_PERCENT)
				continue;
			struct rk_choice choice = {file, .function = function,
						   .heat = function->usage.percent,
						   .verdict = RK_NOT_TRIED};
			if (function->hottest)
				choice.segment =
					choices->data[rk_map_get(&by_loop,
								 (uintptr_t)function->hottest)]
						.segment;
			rk_push(arena, choices, choice);
		}
}

void rk_plan_tries(struct rk_arena *arena, rk_loop_files *files, const struct rk_database *db,
		   rk_choices *choices)
{
	add_functions(arena, files, choices);
	rk_choices_sort(choices);
	rk_each (choice, choices) {
		if (!choice->loop)
			plan_function(arena, db, choice);
		else if (takes_pragmas(choice, db->compiler.family))
			plan_loop(arena, db, choice);
		rk_vec_sort(&choice->tries, compare_tries);
		// A function's first option only aligns it, which does nothing to its loops.
		rk_choice_usage(choice)->has_options_to_try =
			choice->tries.len > (choice->loop ? 0 : 1);
	}
}

const char *rk_try_name(const struct rk_choice *choice, enum rk_family family,
			const struct rk_try *try)
{
	return choice->loop ? rk_option_sets[family][try->option].name
			    : rk_function_options[try->option].name;
}
