// Checks a build before BOLT gets it, and mends the debug information that BOLT would spoil.
#pragma once

#include "binary/elf.h"

// Fails, with the build flag that is missing, unless BOLT can lay out the file's code.
RK_CHECKED struct rk_error *rk_bolt_check_input(const char *path);

struct rk_bolt_input {
	const char *path; // the original, or the copy if something had to change
	bool has_debug, has_split_debug;
	bool binds_now; // its imports are all resolved when it is loaded
};

// The code and its addresses stay as they are.
RK_CHECKED struct rk_error *rk_bolt_prepare_input(const char *path, const char *copy,
						  struct rk_bolt_input *out);
