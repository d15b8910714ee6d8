#include "ops/counters.h"

#include "compile/notes.h"
#include "model/notes/bind.h"

struct rk_error *rk_build_require_kind(const struct rk_build *build,
				       const struct rk_profile *profile)
{
	if (rk_profile_counters(profile) && build->path)
		return rk_error_usage("%s holds a compiler's counters, which no binary can place; "
				      "give --%s DIR and not --%s",
				      profile->path, build->notes_flag, build->flag);
	if (!rk_profile_counters(profile) && build->notes)
		return rk_error_usage(
			"--%s is for .profdata and .gcda files, and %s is %s; give --%s BIN",
			build->notes_flag, profile->path, rk_profile_noun(profile), build->flag);
	return NULL;
}

struct rk_error *rk_build_require_for(const struct rk_build *build,
				      const struct rk_profile *profile)
{
	RK_TRY(rk_build_require_kind(build, profile));
	if (!rk_profile_counters(profile))
		return rk_build_require(build);
	return build->notes ? NULL
			    : rk_error_usage("--%s DIR is required for an instrumented profile",
					     build->notes_flag);
}

struct rk_error *rk_build_load_notes(struct rk_pool *pool, const struct rk_build *build,
				     const struct rk_counter_profile *like, struct rk_notes *out)
{
	RK_TRY(rk_notes_load(&rk_pool_caller(pool)->arena, pool, build->notes, like->flags, out));
	if (out->compiler != like->compiler)
		return rk_error_new("%s is built with %s, which cannot use a profile from %s; give "
				    "a build by that compiler",
				    build->notes,
				    out->compiler == RK_COMPILER_GCC ? "gcc" : "clang or rustc",
				    rk_counting_name(like->compiler, like->flags));
	return NULL;
}

struct rk_error *rk_build_notes(struct rk_pool *pool, const struct rk_build *build,
				const struct rk_counter_profile *like, struct rk_program **out)
{
	struct rk_notes notes;
	RK_TRY(rk_build_load_notes(pool, build, like, &notes));
	*out = rk_notes_program(pool, &notes);
	return NULL;
}

struct rk_error *rk_flow_add_counters(struct rk_program *notes, rk_addends inputs,
				      double min_fit_percent, struct rk_flow *out)
{
	struct rk_summing summing = {inputs, .notes = notes, .min_fit_percent = min_fit_percent};
	RK_CLEANUP(rk_profile_close) struct rk_profile sum = {0};
	RK_TRY(rk_profiles_add(notes->pool, &summing, &sum));
	// Each part of the sum has shown that it fits.
	return rk_flow_bind_counters(notes, &sum.counters, out);
}

struct rk_error *rk_flow_of_notes(struct rk_pool *pool, const struct rk_build *build,
				  rk_addends inputs, struct rk_flow *out)
{
	struct rk_program *notes;
	RK_TRY(rk_build_require_for(build, inputs.data->opened));
	RK_TRY(rk_build_notes(pool, build, rk_profile_counters(inputs.data->opened), &notes));
	return rk_flow_add_counters(notes, inputs, build->min_fit_percent, out);
}
