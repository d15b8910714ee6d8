// A raw recording: counts by module and address, which take no symbols to write or to add up.
// docs/raw-format.md has the layout.
#pragma once

#include "model/records.h"

// A file that grows is a header and parts. Each new part goes behind the others, and then the
// header is written again, so the file is whole at every moment. All zeros has no parts.
struct rk_raw_extent {
	uint64_t bytes; // of the parts
	uint32_t checksum;
};

// Makes the next part, quickly rather than as small as it could be, and adds it to `extent`.
RK_CHECKED struct rk_error *rk_raw_part(struct rk_arena *arena, const struct rk_records *records,
					struct rk_raw_extent *extent, struct rk_str *out);
struct rk_str rk_raw_header(struct rk_arena *arena, const struct rk_raw_extent *extent);

// The content of one part, once it is decompressed. It is all of `out`.
RK_CHECKED struct rk_error *rk_raw_decode(struct rk_arena *arena, struct rk_str content,
					  struct rk_records *out);
