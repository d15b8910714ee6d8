#include "tune/choose.h"

static bool find_targets(struct rk_arena *arena, struct rk_choice *choice, enum rk_family family)
{
	const struct rk_loop_file *file = choice->file;
	for (const struct rk_loop *loop = choice->loop; loop < file->loops.data + choice->loop->end;
	     loop++)
		if (rk_loop_is_innermost(file, loop) && !loop->obstacle &&
		    (loop->simple_test || family != RK_GCC || !choice->set->pragma))
			rk_push(arena, &choice->targets, loop->offset);
	return choice->targets.len;
}

// An attribute acts on all of a function's loops, so this nest must be its only one, or hold most
// of its weight.
static bool may_take_attribute(const struct rk_choice *choices, const struct rk_choice *choice)
{
	const struct rk_loop_file *file = choice->file;
	const struct rk_loop_function *function = choice->function;
	double others = 0;
	for (uint32_t i = 0; i < file->loops.len; i++) {
		const struct rk_loop *loop = &file->loops.data[i];
		if (loop->function != choice->loop->function)
			continue;
		if (loop->obstacle == RK_HAS_OPTIONS ||
		    (choices[i].verdict == RK_CHOSEN && choices[i].set->attribute))
			return false;
		if (rk_loop_is_innermost(file, loop) &&
		    (loop < choice->loop || i >= choice->loop->end))
			others += choices[i].heat;
	}
	return function->takes_attribute &&
	       (choice->heat > 0 ? choice->heat > others : function->nests == 1);
}

static enum rk_tune_verdict judge(struct rk_arena *arena, const struct rk_choice *choices,
				  struct rk_choice *choice, const struct rk_database *db,
				  enum rk_strategy strategy, bool loose)
{
	if (choice->loop->obstacle)
		return RK_LEFT_ALONE;
	struct rk_template_match match = rk_database_match(db, &choice->segment, strategy);
	choice->has_template = match.similar;
	if (!(choice->range = match.range))
		return match.similar ? RK_NO_RANGE : RK_NO_TEMPLATE;
	choice->set = &rk_option_sets[db->compiler.family][match.range->option_set];
	if (!match.range->option_set || !rk_option_set_is_safe(choice->set, choice->segment.traits))
		return RK_NO_GAIN;
	// Only a search can tell what a header's change does to all the files that include it.
	if (choice->file->includers.len)
		return RK_NOWHERE_TO_PUT;
	for (const struct rk_choice *inner = choice + 1; inner < choices + choice->loop->end;
	     inner++)
		if (inner->verdict == RK_CHOSEN)
			return RK_NOWHERE_TO_PUT;
	if (choice->set->attribute && (loose || !may_take_attribute(choices, choice)))
		return RK_NOWHERE_TO_PUT;
	return find_targets(arena, choice, db->compiler.family) ? RK_CHOSEN : RK_NOWHERE_TO_PUT;
}

bool rk_file_loosens_floats(const struct rk_loop_file *file, enum rk_family family)
{
	bool loose = file->loosens_floats || rk_compile_loosens_floats(file->compile, family);
	rk_each (includer, &file->includers)
		loose |= rk_compile_loosens_floats(*includer, family);
	return loose;
}

static void choose_in_file(struct rk_arena *arena, struct rk_loop_file *file,
			   const struct rk_database *db, enum rk_strategy strategy, bool profiled,
			   rk_choices *all)
{
	bool loose = rk_file_loosens_floats(file, db->compiler.family);
	rk_each (loop, &file->loops) {
		struct rk_choice choice = {
			file, loop, &file->functions.data[loop->function],
			rk_segment_of(arena, &file->stream, loop->node, &db->costs),
			.heat = loop->usage.percent};
		if (profiled && choice.heat < RK_HOT_PERCENT)
			loop->obstacle = RK_COLD;
		else if (!loop->obstacle && loose &&
			 choice.segment.traits & (RK_TRAIT_FLOATING | RK_TRAIT_CALLS))
			loop->obstacle = RK_LOOSE_FLOATS;
		rk_push(arena, all, choice);
	}
	// Inner loops come first: their templates have had more samples than those of whole nests.
	struct rk_choice *choices = all->data + all->len - file->loops.len;
	for (uint32_t i = file->loops.len; i--;)
		choices[i].verdict = judge(arena, choices, &choices[i], db, strategy, loose);
}

static int compare_choices(const void *x, const void *y)
{
	const struct rk_choice *a = x, *b = y;
	int order = RK_COMPARE(b->heat, a->heat);
	order = order ? order : RK_COMPARE(a->file, b->file);
	order = order ? order : RK_COMPARE(a->function, b->function);
	return order ? order : RK_COMPARE((uintptr_t)a->loop, (uintptr_t)b->loop);
}

void rk_choices_sort(rk_choices *choices)
{
	rk_vec_sort(choices, compare_choices);
}

rk_choices rk_choose(struct rk_arena *arena, rk_loop_files *files, const struct rk_database *db,
		     enum rk_strategy strategy, bool profiled)
{
	rk_choices all = {0};
	rk_each (file, files)
		if (file->loops.len)
			choose_in_file(arena, file, db, strategy, profiled, &all);
	rk_choices_sort(&all);
	return all;
}

rk_changes rk_chosen(struct rk_arena *arena, const rk_choices *choices,
		     const struct rk_loop_file *file)
{
	rk_changes changes = {0};
	rk_each (choice, choices)
		if (choice->verdict == RK_CHOSEN && (!file || choice->file == file))
			rk_push(arena, &changes, choice);
	return changes;
}
