// Text and JSON views of source profiles, and of carrying one.
#pragma once

#include "carry/samples/carry.h"
#include "profile/samples/overlap.h"

#include <jansson.h>

struct rk_samples_showing {
	const struct rk_samples *samples;
	struct rk_samples_order order;
	const double *weights; // [instance]
	rk_ids listed;	       // functions
	bool detailed;	       // with each one's lines and inlined calls
};

void rk_report_samples(FILE *stream, const struct rk_samples_showing *showing);
json_t *rk_samples_json(const struct rk_samples_showing *showing);

// With `most` functions in each list.
void rk_report_samples_carry(FILE *stream, const struct rk_samples_carry *carry, uint32_t most);
json_t *rk_samples_carry_json(const struct rk_samples_carry *carry, double seconds);
