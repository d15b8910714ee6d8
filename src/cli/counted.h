// Reads the count files that are a command's operands, with --binary.
#pragma once

#include "cli/cli.h"
#include "model/counted/read.h"
#include "model/snapshot.h"

struct cli_counted {
	struct rk_binary binary;
	struct rk_counted_profile profile;
	struct rk_snapshot snapshot;
};

// `first` is the first operand, already read. `out` must be all zeros; close it after a failure
// too.
RK_CHECKED struct rk_error *cli_counted_read(struct cli_args *args, const struct rk_counted *first,
					     struct cli_counted *out);
void cli_counted_close(struct cli_counted *counted);
