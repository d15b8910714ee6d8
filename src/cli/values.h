// What `show` and `merge` do with count files that hold value tables.
#pragma once

#include "cli/cli.h"
#include "formats/merge.h"
#include "formats/reader.h"

// `first` is the first operand, already open.
RK_CHECKED struct rk_error *cli_show_values(struct cli_args *args,
					    const struct rk_profile_file *first);
// Ends the run if `show` was given a flag that only value tables take.
void cli_refuse_value_flags(const struct cli_args *args);
// Whether the file has value tables. A pipe is not looked into.
bool cli_is_values_file(const char *path);
RK_CHECKED struct rk_error *cli_merge_values(struct cli_args *args, const struct rk_merge *merge);
