#include "ops/build.h"

#include "binary/debuginfod.h"
#include "model/modules.h"

enum {
	QUIET_FIT = 99, // percent; profilers misplace a few records of the right build too
	MAX_NAMED = 5,	// files in one warning
};

struct rk_error *rk_build_require(const struct rk_build *build)
{
	return build->path ? NULL : rk_error_usage("--%s BIN is required", build->flag);
}

struct rk_error *rk_build_open(struct rk_pool *pool, const struct rk_build *build,
			       enum rk_detail detail, struct rk_binary *out)
{
	RK_TRY(rk_build_require(build));
	if (build->finder)
		return rk_finder_open(build->finder, pool, build->path, detail, out);
	return rk_binary_open_from(pool, build->path, build->read_from ?: build->path, detail,
				   &build->debug, out);
}

static bool names_builds(const struct rk_profile *profile)
{
	return profile->model == RK_MODEL_RECORDS && rk_records_name_builds(&profile->records);
}

bool rk_build_is_at_hand(const struct rk_build *build, const struct rk_profile *profile)
{
	return rk_build_name(build) ||
	       (names_builds(profile) && (build->debug.num_directories || rk_debuginfod_is_set()));
}

struct rk_finder *rk_build_finder(struct rk_pool *pool, const struct rk_build *build)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	return build->finder
		       ?: rk_arena_clone(
				  arena,
				  (&(struct rk_finder){arena, build->path, .debug = build->debug}),
				  1);
}

struct rk_error *rk_build_open_for(struct rk_pool *pool, const struct rk_build *build,
				   const struct rk_profile *profile, enum rk_detail detail,
				   struct rk_binary *out)
{
	bool searches = build->path && rk_is_directory(build->path) &&
			profile->records.placing == RK_AT_ADDRESSES;
	if (build->finder && rk_is_file(build->path))
		return rk_build_open(pool, build, detail, out);
	if (!searches && (!names_builds(profile) || !rk_build_is_at_hand(build, profile)))
		return rk_build_open(pool, build, detail, out);
	if (build->modules.len > 1)
		return rk_error_usage("the result is of one module, so give --module once");
	return rk_module_open_one(rk_build_finder(pool, build), pool, &profile->records,
				  build->modules.len ? build->modules.data[0] : NULL, detail, out);
}

struct rk_error *rk_build_sources(const struct rk_build *build, struct rk_tree *out)
{
	return rk_tree_open(build->sources, build->revision, build->path_maps, out);
}

static const char *name_some(struct rk_arena *arena, const char *const *names, uint32_t count)
{
	const char *text = names[0];
	for (uint32_t i = 1; i < count && i < MAX_NAMED; i++)
		text = rk_format(arena, "%s, %s", text, names[i]);
	return count > MAX_NAMED ? rk_format(arena, "%s and %u more", text, count - MAX_NAMED)
				 : text;
}

void rk_warn_of_debug(struct rk_pool *pool, const struct rk_debug_gaps *gaps, uint32_t num_files,
		      const char *binary)
{
	RK_SCRATCH scratch = {0};
	uint32_t splits = gaps->split_files.len;
	if (gaps->debug_file)
		rk_warn(pool,
			"%s, the debug file of %s, was not found, so only names and code were "
			"matched; give its folder with --debug-dir",
			gaps->debug_file, binary);
	else if (!num_files)
		rk_warn(pool,
			"%s has no debug information, so only names and code were matched; build "
			"with -g",
			binary);
	if (splits)
		rk_warn(pool,
			"%u .dwo file%s of %s missing or unreadable, so inlined calls are unknown "
			"there: %s; keep .dwo files where they were compiled, or beside the binary",
			splits, splits == 1 ? "" : "s", binary,
			name_some(&scratch, gaps->split_files.data, splits));
	if (gaps->undecoded.len)
		rk_warn(pool,
			"%u function%s of %s left out, for holding data or an unknown instruction: "
			"%s",
			gaps->undecoded.len, gaps->undecoded.len == 1 ? "" : "s", binary,
			name_some(&scratch, gaps->undecoded.data, gaps->undecoded.len));
}

void rk_warn_of_sources(struct rk_pool *pool, const struct rk_source_file *files,
			uint32_t num_files, const char *binary, const char *sources)
{
	RK_SCRATCH scratch = {0};
	rk_names missing = {0}, different = {0};
	bool found = false;
	for (uint32_t i = 0; i < num_files; i++) {
		found |= files[i].relative != NULL;
		if (files[i].missing)
			rk_push(&scratch, &missing, files[i].path);
		if (files[i].differs)
			rk_push(&scratch, &different, files[i].path);
	}
	if (num_files && sources && !found)
		rk_warn(pool, "%s holds none of the sources of %s, so they were not compared",
			sources, binary);
	if (missing.len)
		rk_warn(pool,
			"%u source file%s of %s not found: %s; --path-map FROM=TO says where to "
			"look",
			missing.len, missing.len == 1 ? "" : "s", binary,
			name_some(&scratch, missing.data, missing.len));
	if (different.len)
		rk_warn(pool,
			"%u source file%s changed since %s was compiled: %s; such files are not "
			"used, so give the sources of that build",
			different.len, different.len == 1 ? "" : "s", binary,
			name_some(&scratch, different.data, different.len));
}

void rk_warn_of_misfit(struct rk_pool *pool, double fit_percent, const char *binary)
{
	if (fit_percent < (double)QUIET_FIT)
		rk_warn(pool,
			"%.1f%% of the profile's counts do not fit %s, and are lost; is that the "
			"very build that was profiled?",
			100 - fit_percent, binary);
}

void rk_warn_of_snapshot(struct rk_pool *pool, const struct rk_snapshot *snapshot,
			 const struct rk_build *build)
{
	const char *binary =
		(build->path && rk_is_directory(build->path) ? NULL : rk_build_name(build))
			?: snapshot->binary;
	rk_warn_of_misfit(pool, snapshot->fit_percent, binary);
	rk_warn_of_debug(pool, &snapshot->gaps, snapshot->num_files, binary);
	rk_warn_of_sources(pool, snapshot->files, snapshot->num_files, binary, build->sources);
}
