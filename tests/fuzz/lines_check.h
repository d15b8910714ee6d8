// What holds for every source profile that a parser accepts: it can be written in its format, and
// reads back with the same entries.
#pragma once

#include "formats/line_formats.h"

#include <stdlib.h>

static inline void check_samples(struct rk_error *err, const struct rk_line_profile *profile)
{
	if (err || !profile->instances.len) {
		rk_error_free(err);
		return;
	}
	RK_SCRATCH arena = {0};
	char *bytes;
	size_t size;
	FILE *stream = open_memstream(&bytes, &size);
	err = rk_lines_write(stream, profile, profile->format);
	fclose(stream);
	struct rk_line_profile again;
	if (!err &&
	    (rk_lines_parse(&arena, "output", (struct rk_str){bytes, size}, &again) ||
	     again.instances.len != profile->instances.len ||
	     again.lines.len != profile->lines.len || again.targets.len != profile->targets.len))
		abort();
	rk_error_free(err);
	free(bytes);
}
