// Text and JSON views of one profile.
#pragma once

#include "model/digest.h"

#include <jansson.h>
#include <stdio.h>

struct rk_showing {
	const char *format;
	const struct rk_digest *digest;
	rk_ids listed; // indices into the digest's functions
	bool detailed; // with each one's records, or its blocks and source lines
};

void rk_report_show(FILE *stream, const struct rk_showing *showing);
json_t *rk_show_json(const struct rk_showing *showing);
