// Compares source files with the checksums that their compiler stored.
#pragma once

#include "source/tree.h"

// Compilers write none, or zeros for a file whose text they did not have.
bool rk_checksum_is_known(struct rk_str checksum);
// Sets `differs` of each file that was read and has an MD5 in `checksums`. Other line ends, or a
// byte order mark, make no difference.
void rk_sources_verify(struct rk_pool *pool, struct rk_source_file *files,
		       const struct rk_str *checksums, uint32_t num_files);
