// Tells whether a source file is the one that was compiled.
#pragma once

#include "source/tree.h"

// Sets `differs` of each file that was read and has an MD5 in `checksums`. Other line ends, or a
// byte order mark, make no difference.
void rk_sources_verify(struct rk_pool *pool, struct rk_source_file *files,
		       const struct rk_str *checksums, uint32_t num_files);
