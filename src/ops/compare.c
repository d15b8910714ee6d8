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

struct rk_error *rk_compare(struct rk_arena *arena, const char *baseline, const char *candidate,
			    const struct rk_rules *rules, struct rk_comparison *out)
{
	rk_variants variants;
	RK_TRY(rk_variants_pair(arena, baseline, candidate, &variants));
	struct rk_rules own = *rules;
	own.command = naming_baseline(arena, rules->command, &variants.data[0]);
	RK_CLEANUP(rk_judge_close) struct rk_judge judge = {0};
	RK_TRY(rk_judge_open(&own, &variants, &judge));
	return rk_judge_compare(arena, &judge, out);
}
