// What a recording took, and whether that is enough.
#pragma once

#include "record/record.h"

#include <jansson.h>

void rk_report_recording(FILE *stream, const struct rk_recording *recording);
json_t *rk_recording_json(const struct rk_recording *recording);
