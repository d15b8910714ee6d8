// Finds a format in the table.
#pragma once

#include "formats/format.h"

// It ends with NULL.
extern const struct rk_file_format *const rk_formats[];

const struct rk_file_format *rk_format_detect(struct rk_str bytes);
// The format that is written under this name, or NULL.
const struct rk_file_format *rk_format_named(const char *name);
// The one that holds this profile for a compiler.
const struct rk_file_format *rk_format_of_lines(const struct rk_line_profile *profile);
const struct rk_file_format *rk_format_of_counters(const struct rk_counter_profile *profile);
