// The rows that the summary of a product has for its modules.
#pragma once

#include "carry/summary.h"
#include "ops/convert.h"

#include <jansson.h>
#include <stdio.h>

// These give nothing for the summary of a single binary.
void rk_report_modules(FILE *stream, const struct rk_summary *summary);
json_t *rk_modules_json(const struct rk_summary *summary);
// The module's name, printable, or NULL.
const char *rk_module_shown(struct rk_arena *arena, const struct rk_summary *summary,
			    uint32_t module);
// " in NAME", or "".
const char *rk_in_module(struct rk_arena *arena, const struct rk_summary *summary, uint32_t module);
// A line that names modules which ran and are not in the product, if there are any.
void rk_report_outside(FILE *stream, const rk_names *outside);
// Names the modules that were written, if the build was a product.
void rk_report_converted(FILE *stream, const struct rk_conversion *job);
