#include "ops/compare.h"

#include "base/argv.h"
#include "base/file.h"

// A command that starts with the candidate means the program, whichever build it is.
static const char *const *naming_baseline(struct rk_arena *arena, const char *const *command,
					  const struct rk_variant *program)
{
	rk_argv words = {0};
	rk_push(arena, &words,
		strchr(*command, '/') && rk_is_same_file(*command, program->candidate) &&
				!rk_is_same_file(*command, program->place)
			? program->place
			: *command);
	rk_argv_add(arena, &words, command + 1);
	rk_push(arena, &words, NULL);
	return words.data;
}

static struct rk_error *warn_of_unpaired(struct rk_pool *pool, const char *baseline,
					 const char *candidate, const rk_variants *variants)
{
	RK_SCRATCH scratch = {0};
	rk_variants all;
	RK_TRY(rk_variants_pair(&scratch, baseline, baseline, &all));
	rk_each (module, &all) {
		bool is_paired = false;
		rk_each (variant, variants)
			is_paired |= variant->place && strcmp(variant->place, module->place) == 0;
		if (!is_paired)
			rk_warn(pool,
				"%s has nothing in the place of %s, so both builds run with that "
				"file",
				candidate, module->place);
	}
	return NULL;
}

struct rk_error *rk_compare(struct rk_pool *pool, const char *baseline, const char *candidate,
			    const struct rk_rules *rules, struct rk_comparison *out)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	rk_variants variants;
	RK_TRY(rk_variants_pair(arena, baseline, candidate, &variants));
	RK_TRY(warn_of_unpaired(pool, baseline, candidate, &variants));
	struct rk_rules own = *rules;
	own.command = naming_baseline(arena, rules->command, &variants.data[0]);
	RK_CLEANUP(rk_judge_close) struct rk_judge judge = {0};
	RK_TRY(rk_judge_open(&own, &variants, &judge));
	RK_TRY(rk_judge_compare(arena, &judge, out));
	rk_each (variant, &variants)
		if (variant->place && !variant->ran && !out->difference)
			rk_warn(pool, "the command did not run %s, so it was not compared",
				variant->place);
	return NULL;
}
