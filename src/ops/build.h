// A build as the user names it, and warnings of what it lacks.
#pragma once

#include "binary/binary.h"
#include "model/snapshot.h"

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
