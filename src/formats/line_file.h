// The files that compilers take profiles from: which one some bytes are, reading and writing.
#pragma once

#include "base/file.h"
#include "model/lines/profile.h"

// Whether the bytes are a compiler's profile of any kind, those that we refuse included.
bool rk_lines_detect(struct rk_str bytes);
// Fails, and says what to do instead, if they come from a compiler's instrumentation.
RK_CHECKED struct rk_error *rk_lines_refuse_instrumented(const char *path, struct rk_str bytes);

// Errors start with the path. The profile does not point into the bytes.
RK_CHECKED struct rk_error *rk_lines_parse(struct rk_arena *arena, const char *path,
					   struct rk_str bytes, struct rk_line_profile *out);
// Fails before it writes if the format cannot hold the profile. Other failures show when the stream
// is flushed. For gcc, the profile comes from an AutoFDO file or from rk_lines_for_gcc.
RK_CHECKED struct rk_error *rk_lines_write(FILE *stream, const struct rk_line_profile *profile,
					   enum rk_lines_format format);

// What --format calls it.
const char *rk_lines_format_name(enum rk_lines_format format);
// False if `name` is none of those.
bool rk_lines_format_named(const char *name, enum rk_lines_format *out);
