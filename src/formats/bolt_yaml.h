// BOLT's YAML profile, as versions 19 and 22 write it.
#pragma once

#include "model/records.h"

bool rk_bolt_yaml_detect(struct rk_str text);
RK_CHECKED struct rk_error *rk_bolt_yaml_parse(struct rk_arena *arena, const char *path,
					       struct rk_str text, struct rk_records *out);
