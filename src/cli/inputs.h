// What the commands that read builds and carry profiles share.
#pragma once

#include "carry/carry.h"
#include "cli/cli.h"
#include "formats/reader.h"

#define CLI_CARRY_FLAGS \
	FLAG_OLD, FLAG_NEW, FLAG_OLD_SRC, FLAG_NEW_SRC, FLAG_HINT, FLAG_REPO, FLAG_OLD_REV, \
		FLAG_NEW_REV, FLAG_PATH_MAP, FLAG_OLD_DEBUG, FLAG_NEW_DEBUG, FLAG_DEBUG_DIR, \
		FLAG_MIN_FIT, FLAG_SIMILARITY, FLAG_DISABLE, FLAG_LIST_STAGES
struct rk_carry_inputs cli_carry_inputs(struct cli_args *args);
// The same where --new may be left out.
struct rk_carry_inputs cli_carry_inputs_before_build(struct cli_args *args);
double cli_min_fit(const struct cli_args *args);
// Runs the carry, and warns of what made it poorer than it could be.
RK_CHECKED struct rk_error *
cli_run_carry(struct cli_args *args, const struct rk_carry_inputs *inputs, struct rk_carry *out);

// A carry's first profile, opened to see its format. If it is a pipe it cannot be opened again, so
// a lone profile is bound from here. A pack stays closed, as does the first of several from BOLT.
struct cli_first {
	struct rk_profile_file file;
	double min_fit_percent;
};

RK_CHECKED struct rk_error *cli_open_first(const struct cli_args *args,
					   struct rk_carry_inputs *inputs, struct cli_first *out);
void cli_first_close(struct cli_first *first);

// For commands that read one build: --binary, and what helps to find its debug file and sources.
#define CLI_BINARY_FLAGS FLAG_BINARY, FLAG_DEBUG, FLAG_DEBUG_DIR
#define CLI_BUILD_FLAGS CLI_BINARY_FLAGS, FLAG_SRC, FLAG_PATH_MAP
// `file` is the flag that names the debug file itself.
struct rk_debug_search cli_debug_search(const struct cli_args *args, enum cli_flag file);
RK_CHECKED struct rk_error *cli_open_sources(struct cli_args *args, struct rk_tree *out);
// `sources` may be NULL. `binary` must be all zeros; close it after a failure too.
RK_CHECKED struct rk_error *cli_open_build(struct cli_args *args, enum rk_detail detail,
					   struct rk_binary *binary, struct rk_tree *sources);
// Warns of files that were not found, or are not the ones that were compiled.
void cli_warn_of_sources(const struct rk_source_file *files, uint32_t num_files, const char *binary,
			 const char *sources);
// Warns if more than a trace of the profile's counts were left out.
void cli_warn_of_misfit(double fit_percent, const char *binary);
// Warns of counts, debug information and sources that the snapshot lacks. `sources` may be NULL.
void cli_warn_of_snapshot(const struct rk_snapshot *snapshot, const char *binary,
			  const char *sources);
