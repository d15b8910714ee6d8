// Text and JSON views of one function of a line profile: its lines, and those of its inlined calls.
#pragma once

#include "model/digest.h"

#include <jansson.h>

void rk_report_instance(FILE *stream, const struct rk_digest *digest, uint32_t i, int depth);
json_t *rk_instance_json(const struct rk_digest *digest, uint32_t i);
