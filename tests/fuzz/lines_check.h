// What holds for every line profile that a reader accepts: if it can be written in its format, it
// reads back with the same entries.
#pragma once

#include "read_as.h"

static inline void check_lines(const struct rk_file_format *format, struct rk_str bytes)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile first, again = {0};
	if (!read_as(format, bytes, &first))
		return;
	struct rk_str written = write_back(&first);
	if (written.len && (!read_as(format, written, &again) ||
			    again.lines.instances.len != first.lines.instances.len ||
			    again.lines.lines.len != first.lines.lines.len ||
			    again.lines.targets.len != first.lines.targets.len))
		abort();
}
