// The part of a carry's summary that says what the output rests on.
#pragma once

#include "carry/summary.h"

#include <jansson.h>
#include <stdio.h>

// Lists up to `most` of the largest guesses.
void rk_report_grounds(FILE *stream, const struct rk_summary *summary, uint32_t most);
// An object whose fields belong in the summary's.
json_t *rk_grounds_json(const struct rk_summary *summary);
