// Text, JSON and HTML views of a value profile.
#pragma once

#include "ops/overlap.h"

#include <jansson.h>
#include <stdio.h>

struct rk_value_view {
	const struct rk_value_profile *profile;
	const struct rk_value_study *study;
	const struct rk_source_file *files; // the binary's, with the text that is known
	const char *function; // list only those that answer to this name, in full; may be NULL
	uint32_t most;	      // candidates, and functions
	bool with_tables;     // in the text
};

void rk_report_values(FILE *stream, const struct rk_value_view *view);
json_t *rk_values_json(const struct rk_value_view *view);
// One self-contained page, with plots and without scripts.
void rk_report_values_page(FILE *stream, const struct rk_value_view *view);
json_t *rk_candidate_json(const struct rk_value_profile *profile,
			  const struct rk_candidate *candidate);

// Of two value profiles.
void rk_report_contrast(FILE *stream, const struct rk_overlapping *compared);
json_t *rk_contrast_json(const struct rk_overlapping *compared);

bool rk_value_view_lists(const struct rk_value_view *view,
			 const struct rk_value_function *function);
