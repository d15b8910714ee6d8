// Reads the input in one format, whatever detection would take it for.
#pragma once

#include "formats/open.h"

#include <stdlib.h>

// Returns whether it was accepted. Close `out` either way.
static inline bool read_as(const struct rk_file_format *format, struct rk_str bytes,
			   struct rk_profile *out)
{
	*out = (struct rk_profile){0};
	// Readers of texts take anything. The others rely on their magic number.
	if (format->detect && !format->detect(bytes) && !format->is_text)
		return false;
	struct rk_error *err =
		rk_profile_read(&(struct rk_profile_file){"input", bytes, .format = format}, out);
	bool accepted = !err;
	rk_error_free(err);
	return accepted;
}

// Writes the profile in the format that it was read from. Empty if that cannot hold it.
static inline struct rk_str write_back(struct rk_profile *profile)
{
	char *data;
	size_t len;
	FILE *stream = rk_must(open_memstream(&data, &len));
	rk_error_free(profile->format->write(&(struct rk_writing){.stream = stream}, profile));
	fclose(stream);
	struct rk_str written = {rk_str_dup(&profile->arena, (struct rk_str){data, len}), len};
	free(data);
	return written;
}
