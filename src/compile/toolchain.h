// Which compiler a program is.
#pragma once

#include "base/error.h"
#include "base/str.h"

enum rk_family {
	RK_GCC,
	RK_CLANG,
	RK_NUM_FAMILIES
};

extern const char *const rk_family_names[RK_NUM_FAMILIES];

struct rk_toolchain {
	enum rk_family family;
	const char *version;
};

// Asks the program. `directory` may be NULL.
RK_CHECKED struct rk_error *rk_toolchain_identify(struct rk_arena *arena, const char *program,
						  const char *directory, struct rk_toolchain *out);
