// Runs a compiler's command with tuned copies in the place of its sources.
#pragma once

#include "base/process.h"
#include "tune/choose.h"

// Whether the command makes optimized code, and nothing that records the sources' paths or flow.
bool rk_launch_applies(const rk_argv *argv);
// `files` are those of one command. If `done` comes back false, the copies failed to compile,
// brought a new warning or left their path behind, and the caller should run the command as it was.
// So it should after an error.
RK_CHECKED struct rk_error *rk_launch(struct rk_arena *arena, const rk_loop_files *files,
				      const rk_changes *changes, enum rk_family family,
				      struct rk_process_result *result, bool *done);
