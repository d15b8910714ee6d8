// A build as the user names it, and warnings of what it lacks.
#pragma once

#include "binary/binary.h"
#include "model/profile.h"

struct rk_build {
	const char *flag; // that names the binary, for messages
	const char *path; // NULL if it was not given
	struct rk_debug_search debug;
	const char *sources;  // a folder, or NULL
	const char *revision; // of the git repository in that folder, or NULL
	rk_path_maps path_maps;
	double min_fit_percent; // a profile that fits it less is refused
	// For an instrumented profile: a compilation database or a folder of notes, and its flag.
	const char *notes, *notes_flag;
	rk_names modules;	  // to pick from a profile of several, by name or build id
	struct rk_finder *finder; // that found the binary, and will find its debug file; or NULL
	const char *read_from;	  // in place of the path, if that has lost the binary; or NULL
};

// For messages. NULL if the build was not given.
static inline const char *rk_build_name(const struct rk_build *build)
{
	return build->path ?: build->notes;
}

// Fails if the binary was not given.
RK_CHECKED struct rk_error *rk_build_require(const struct rk_build *build);
// `out` must be all zeros; close it after a failure too.
RK_CHECKED struct rk_error *rk_build_open(struct rk_pool *pool, const struct rk_build *build,
					  enum rk_detail detail, struct rk_binary *out);
// Whether the binary was given, or the profile has build ids and there is somewhere to look for
// them.
bool rk_build_is_at_hand(const struct rk_build *build, const struct rk_profile *profile);
// Opens the binary for a profile. If that has build ids, the path may be a folder or NULL, and the
// binary is found as rk_module_open_one finds it. Otherwise this is rk_build_open.
RK_CHECKED struct rk_error *rk_build_open_for(struct rk_pool *pool, const struct rk_build *build,
					      const struct rk_profile *profile,
					      enum rk_detail detail, struct rk_binary *out);
// Finds files by build id where the user said to look. It lives in the pool.
struct rk_finder *rk_build_finder(struct rk_pool *pool, const struct rk_build *build);
RK_CHECKED struct rk_error *rk_build_sources(const struct rk_build *build, struct rk_tree *out);

// If more than a trace of a profile's counts were left out.
void rk_warn_of_misfit(struct rk_pool *pool, double fit_percent, const char *binary);
void rk_warn_of_debug(struct rk_pool *pool, const struct rk_debug_gaps *gaps, uint32_t num_files,
		      const char *binary);
// Of files that were not found, or are not the ones that were compiled. `sources` may be NULL.
void rk_warn_of_sources(struct rk_pool *pool, const struct rk_source_file *files,
			uint32_t num_files, const char *binary, const char *sources);
// All three.
void rk_warn_of_snapshot(struct rk_pool *pool, const struct rk_snapshot *snapshot,
			 const struct rk_build *build);
