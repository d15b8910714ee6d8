// Text and JSON views of results. Write failures show when the stream is flushed.
#pragma once

#include "carry/explain.h"
#include "carry/summary.h"
#include "model/lines/overlap.h"

#include <jansson.h>

void rk_report_summary(FILE *stream, const struct rk_summary *summary);
// The same for someone who asks how stale a profile is, with `most` functions in each list.
void rk_report_check(FILE *stream, const struct rk_summary *summary, uint32_t most);
json_t *rk_summary_json(const struct rk_summary *summary);
// One self-contained HTML page.
void rk_report_page(FILE *stream, const struct rk_carry_inputs *inputs,
		    const struct rk_carry *carry, const struct rk_summary *summary);

void rk_report_explanation(FILE *stream, const struct rk_carry *carry,
			   const struct rk_explanation *explanation);

void rk_report_overlap(FILE *stream, const struct rk_overlap *overlap);
json_t *rk_overlap_json(const struct rk_overlap *overlap);
void rk_report_lines_overlap(FILE *stream, const struct rk_lines_overlap *overlap);
json_t *rk_lines_overlap_json(const struct rk_lines_overlap *overlap);

// Writes the value and releases it.
void rk_report_json(FILE *stream, json_t *value);
