#include "ops/instrument.h"

#include "binary/name.h"
#include "ops/load.h"

static struct rk_error *choose_functions(struct rk_arena *arena,
					 const struct rk_instrument_choice *choice,
					 struct rk_instrumenting *job)
{
	const struct rk_binary *binary = job->binary;
	bool *chosen = rk_arena_array(arena, bool, rk_binary_num_functions(binary)), any = false;
	rk_each (symbol, &binary->symbols.names) {
		RK_SCRATCH scratch = {0};
		if (rk_binary_has_body(binary, symbol->function) &&
		    (regexec(choice->pattern, symbol->name, 0, NULL, 0) == 0 ||
		     regexec(choice->pattern, rk_name_demangle(&scratch, symbol->name), 0, NULL,
			     0) == 0))
			any = chosen[symbol->function] = true;
	}
	job->chosen = chosen;
	return any ? NULL
		   : rk_error_new("no function of %s matches '%s'", binary->elf.path, choice->text);
}

struct rk_error *rk_instrument_prepare(struct rk_pool *pool, const struct rk_build *build,
				       const struct rk_instrument_choice *choice,
				       struct rk_binary *binary, struct rk_instrumenting *job)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	RK_TRY(rk_build_open(pool, build,
			     job->mode == &rk_mode_values ? RK_WITH_DEBUG : RK_CODE_ONLY, binary));
	RK_TRY(rk_elf_require_x86_64(&binary->elf, "instrument works",
				     "use 'llvm-bolt -instrument' or 'rekindle record --mode "
				     "samples', or carry the profile of an x86-64 build"));
	job->binary = binary;
	if (choice->text)
		RK_TRY(choose_functions(arena, choice, job));
	if (!choice->profiles.len)
		return NULL;
	struct rk_flow *flow = rk_arena_new(arena, struct rk_flow);
	job->profile = flow;
	return rk_flow_load(binary, &choice->profiles, NULL, build->min_fit_percent, flow);
}
