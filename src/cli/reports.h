// The files that --json and --html ask of a carry.
#pragma once

#include "carry/summary.h"
#include "cli/cli.h"

struct cli_reports {
	struct rk_output json, html; // the caller commits them, with its other outputs
};

RK_CHECKED struct rk_error *cli_reports_open(const struct cli_args *args, struct cli_reports *out);
void cli_reports_write(struct cli_reports *reports, const struct rk_carry_inputs *inputs,
		       const struct rk_carry *carry, const struct rk_summary *summary);
void cli_reports_close(struct cli_reports *reports);
