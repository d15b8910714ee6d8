// Text and JSON views of results. Write failures show when the stream is flushed.
#pragma once

#include "model/overlap.h"
#include "ops/carry.h"

#include <jansson.h>

void rk_report_summary(FILE *stream, const struct rk_summary *summary);
// The same for someone who asks how stale a profile is, with `most` functions in each list.
void rk_report_check(FILE *stream, const struct rk_summary *summary, uint32_t most);
json_t *rk_summary_json(const struct rk_summary *summary);
// As JSON, and as one self-contained page. Either stream may be NULL.
void rk_report_carried(FILE *json, FILE *page, struct rk_carried *carried);

// A product has a list of explanations for each module.
void rk_report_explanations(FILE *stream, const struct rk_carried *carried,
			    const rk_explanations *explanations);

void rk_report_overlap(FILE *stream, const struct rk_overlap *overlap);
json_t *rk_overlap_json(const struct rk_overlap *overlap);
// The table in those, and one row of it.
void rk_report_agreement_heading(FILE *stream);
void rk_report_agreement(FILE *stream, const char *what, const struct rk_agreement *a);
json_t *rk_agreement_json(const struct rk_agreement *a);

// Writes the value and releases it.
void rk_report_json(FILE *stream, json_t *value);
