// Views of the options that were chosen for loops.
#pragma once

#include "ops/tune/job.h"

#include <stdio.h>

// A line for each loop that gets options, then the match rates.
void rk_report_tuning(FILE *stream, const struct rk_tuning *tuning);
json_t *rk_tuning_json(const struct rk_tuning *tuning);
// Such as "1.042x (1.031 to 1.050); control 1.001x".
const char *rk_paired_text(struct rk_arena *arena, const struct rk_measure *paired);
