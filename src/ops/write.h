// Writes a profile in any format that can be made of it.
#pragma once

#include "formats/format.h"
#include "ops/build.h"

// The format that a profile like this one, or a carry or sum of it, is written in: the one asked
// for, or else its own or fdata. Fails if that cannot be made of it.
RK_CHECKED struct rk_error *rk_result_format(const struct rk_writing *to,
					     const struct rk_profile *profile,
					     const struct rk_file_format **out);
// What a binary must be opened with for its flow to be written in that format.
enum rk_detail rk_format_detail(const struct rk_file_format *format);
// Whether the file is a profile with counts.
bool rk_holds_profile(const char *path);
// Whether the file is a profile in the format that its own result would have.
bool rk_has_result_format(const char *path, const struct rk_file_format *wanted);

// A flow first becomes what the format holds. `build` is what its binary was opened from.
RK_CHECKED struct rk_error *rk_profile_write(const struct rk_writing *to,
					     struct rk_profile *profile,
					     const struct rk_build *build);
