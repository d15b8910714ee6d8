// Reads JSON.
#pragma once

#include "base/error.h"
#include "base/str.h"

#include <jansson.h>

static inline void rk_json_release(json_t **json)
{
	json_decref(*json);
}

#define RK_JSON RK_CLEANUP(rk_json_release) json_t
// Skips a byte order mark. An error gives the line.
RK_CHECKED struct rk_error *rk_json_parse(struct rk_str text, json_t **out);
RK_CHECKED struct rk_error *rk_json_read(const char *path, json_t **out);
