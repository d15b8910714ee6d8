// Text, JSON and HTML views of a value profile.
#pragma once

#include "model/values/study.h"

#include <jansson.h>
#include <stdio.h>

struct rk_value_view {
	const struct rk_value_profile *profile;
	const struct rk_value_study *study;
	const char *function; // list only those that answer to this name, in full; may be NULL
	uint32_t most;	      // candidates, and functions
};

void rk_report_values(FILE *stream, const struct rk_value_view *view);
json_t *rk_values_json(const struct rk_value_view *view);
// One self-contained page, with plots and without scripts.
void rk_report_values_page(FILE *stream, const struct rk_value_view *view);

bool rk_value_view_lists(const struct rk_value_view *view,
			 const struct rk_value_function *function);
