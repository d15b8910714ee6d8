// BOLT's text profile. A line is "1 caller 4f 1 callee 0 MISPREDICTS COUNT", with offsets in hex.
#pragma once

#include "base/file.h"
#include "profile/records.h"

RK_CHECKED struct rk_error *rk_fdata_parse(struct rk_arena *arena, const char *path,
					   struct rk_str text, struct rk_records *out);
RK_CHECKED struct rk_error *rk_fdata_read(struct rk_arena *arena, const char *path,
					  struct rk_records *out);
// Failures show when the stream is flushed.
void rk_fdata_write(FILE *stream, const struct rk_records *records);
