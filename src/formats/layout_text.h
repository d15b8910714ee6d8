// Tells Propeller's cluster files and symbol orders from profiles with counts. layout/ reads them.
#pragma once

#include "base/str.h"

// Of any version, so that the parser can name one that it does not know.
bool rk_clusters_detect(struct rk_str text);
// One symbol on each line. A cluster file may look like this too, so test for that first.
bool rk_symbol_order_detect(struct rk_str text);

// Takes the next line that is neither blank nor a # comment, without blanks at its ends, and counts
// the lines passed. False at the end.
bool rk_next_entry(struct rk_str *text, size_t *number, struct rk_str *line);
// Such as "v1". The line must not be empty.
bool rk_is_version_line(struct rk_str line, uint64_t *version);
bool rk_has_control(struct rk_str text);
