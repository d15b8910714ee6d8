// Views of the comparison of two builds.
#pragma once

#include "ops/optimize.h"

#include <jansson.h>

// `baseline` and `candidate` are what the builds are called.
void rk_report_comparison(FILE *stream, const struct rk_comparison *comparison,
			  const char *baseline, const char *candidate);
json_t *rk_comparison_json(const struct rk_comparison *comparison);

void rk_report_optimized(FILE *stream, const struct rk_optimize_job *job,
			 const struct rk_optimized *result);
json_t *rk_optimized_json(const struct rk_optimized *result);
