#include "ops/values.h"

#include "fold/savings.h"
#include "model/source_check.h"

struct rk_error *rk_values_study(struct rk_binary *binary, rk_addends inputs,
				 struct rk_study_options options, struct rk_studied_values *out)
{
	struct rk_arena *arena = &rk_pool_caller(binary->pool)->arena;
	RK_TRY(rk_profiles_add(binary->pool, &(struct rk_summing){inputs, .binary = binary},
			       &out->sum));
	if (!binary->units.list.len)
		return rk_error_new("%s has no debug information, which names the parameters; give "
				    "its debug file with --debug",
				    binary->elf.path);
	RK_TRY(rk_value_profile_bind(arena, binary, &out->sum.values, &out->profile));
	rk_value_study(arena, &out->profile, options, &out->study);
	return rk_rank_candidates(arena, binary, &out->profile, &out->study);
}

struct rk_error *rk_values_sources(struct rk_binary *binary, const struct rk_build *build,
				   const struct rk_value_study *study, struct rk_source_file **out)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = binary->units.files.text.len;
	struct rk_source_file *files = *out =
		rk_arena_array(&rk_pool_caller(binary->pool)->arena, struct rk_source_file, count);
	for (uint32_t file = 0; file < count; file++)
		files[file].path = binary->units.files.text.data[file];
	if (!build->sources)
		return NULL;
	bool *wanted = rk_arena_array(&scratch, bool, count);
	rk_each (candidate, &study->candidates)
		rk_each (fold, &candidate->folds)
			if (rk_position_line(&fold->position))
				wanted[fold->position.file] = true;
	struct rk_tree sources;
	RK_TRY(rk_build_sources(build, &sources));
	RK_TRY(rk_tree_read(&sources, binary->pool, files, wanted, count));
	rk_sources_check(&binary->program, files);
	rk_warn_of_sources(binary->pool, files, count, binary->elf.path, build->sources);
	return NULL;
}
