// What `rekindle yield` decided.
#pragma once

#include "yield/yield.h"

#include <jansson.h>

// Lists the `most` loads with the largest share of the samples, and as many skipped functions.
void rk_report_yield(FILE *stream, const struct rk_yield_result *result, uint32_t most);
json_t *rk_yield_json(const struct rk_yield_result *result);
