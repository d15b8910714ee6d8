// Text and JSON views of source profiles, and of carrying one.
#pragma once

#include "carry/lines/carry.h"
#include "model/lines/overlap.h"

#include <jansson.h>

struct rk_lines_showing {
	const struct rk_line_profile *profile;
	struct rk_lines_order order;
	const double *weights; // [instance]
	rk_ids listed;	       // functions
	bool detailed;	       // with each one's lines and inlined calls
};

void rk_report_lines(FILE *stream, const struct rk_lines_showing *showing);
json_t *rk_lines_json(const struct rk_lines_showing *showing);

// With `most` functions in each list.
void rk_report_lines_carry(FILE *stream, const struct rk_lines_carry *carry, uint32_t most);
json_t *rk_lines_carry_json(const struct rk_lines_carry *carry, double seconds);
