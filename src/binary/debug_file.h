// Finds the file that holds a stripped binary's symbols and debug information.
#pragma once

#include "binary/identity.h"

// All zeros looks in the usual places.
struct rk_debug_search {
	const char *file;		// the only one to try, or NULL
	const char *const *directories; // like /usr/lib/debug, or the roots of unpacked packages
	uint32_t num_directories;
	bool asks_servers; // last of all; see debuginfod.h
};

// `out->handle` is NULL if there is none. A file of another build under the link's name is an
// error, unless the right one is found too.
RK_CHECKED struct rk_error *rk_debug_file_open(struct rk_arena *arena, const struct rk_elf *binary,
					       const struct rk_debug_search *search,
					       struct rk_elf *out);
// The file to which dwz moved what `debug` has in common with other binaries. `out->handle` is NULL
// if it did not. Close `out` after a failure too.
RK_CHECKED struct rk_error *rk_shared_debug_file_open(struct rk_arena *arena,
						      const struct rk_elf *debug,
						      const struct rk_debug_search *search,
						      struct rk_elf *out);
// The file name in the binary's debug link, or NULL.
const char *rk_debug_link(const struct rk_elf *binary);
