// Keeps every command from replacing a file that it reads or names. A refusal ends the run with
// status 2.
#pragma once

#include "cli/cli.h"

// Checks the whole command line, before the command runs.
void cli_guard(struct cli_args *args, int argc, char **argv);
// For an input that the command line does not name, such as a source in a compilation database.
void cli_guard_input(const struct cli_args *args, const char *path);
// The same for a profile that stands for an operand. Returns whether the result will replace it.
bool cli_guard_operand(struct cli_args *args, const char *path);
// For an output whose name is derived from that of -o.
void cli_guard_derived(struct cli_args *args, const char *path);
