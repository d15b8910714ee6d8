// The flags that say how two builds are judged on a command.
#pragma once

#include "cli/cli.h"
#include "trial/judge.h"

#define CLI_RULE_FLAGS \
	FLAG_TIMING_BUDGET, FLAG_TIMEOUT, FLAG_MIN_SPEEDUP, FLAG_SIMULATE, FLAG_IGNORE_OUTPUT, \
		FLAG_NO_NAMESPACE

// A command's parser, which keeps the words after "--" apart from the operands.
void cli_parse_with_command(struct cli_args *args, int argc, char **argv);
struct rk_rules cli_rules(const struct cli_args *args);
// Says so if the comparison does not show what --min-speedup asks for.
void cli_report_missed_speedup(const struct cli_args *args, const struct rk_rules *rules,
			       const struct rk_comparison *comparison);
