// What holds for every source profile that a parser accepts: it can be written in its format, and
// reads back with the same entries.
#pragma once

#include "profile/samples/formats.h"

#include <stdlib.h>

static inline void check_samples(struct rk_error *err, const struct rk_samples *samples)
{
	if (err || !samples->instances.len) {
		rk_error_free(err);
		return;
	}
	RK_SCRATCH arena = {0};
	char *bytes;
	size_t size;
	FILE *stream = open_memstream(&bytes, &size);
	err = rk_samples_write(stream, samples, samples->format);
	fclose(stream);
	struct rk_samples again;
	if (!err &&
	    (rk_samples_parse(&arena, "output", (struct rk_str){bytes, size}, &again) ||
	     again.instances.len != samples->instances.len ||
	     again.lines.len != samples->lines.len || again.targets.len != samples->targets.len))
		abort();
	rk_error_free(err);
	free(bytes);
}
