// The option sets that are tried. None selects instructions or relaxes the
// language's rules, and a database can only name these.
#pragma once

#include "compile/toolchain.h"

enum {
	RK_MAX_OPTION_SETS = 12
};

struct rk_option_set {
	const char *name;
	const char *pragma;    // for innermost loops, or NULL
	const char *attribute; // for the function, or NULL
	bool reorders;	       // it would let the compiler reorder a floating-point sum
	uint32_t unrolls; // rounds that the pragma joins into one; 0 if it makes a loop smaller
};

// The first is "none", and a set with no name ends the list.
extern const struct rk_option_set rk_option_sets[RK_NUM_FAMILIES][RK_MAX_OPTION_SETS + 1];
// The test for the preprocessor that passes only where the family's options are safe.
extern const char *const rk_family_guards[RK_NUM_FAMILIES];

// An index into the family's sets, or RK_NONE.
uint32_t rk_option_set_named(enum rk_family family, const char *name);
bool rk_option_set_is_safe(const struct rk_option_set *set, uint32_t traits);
// Whether the compiler passes its family's guard.
bool rk_compiler_takes_options(const struct rk_toolchain *compiler);
