#include "tune/options.h"

#include "tune/segment.h"

#include <stdlib.h>

// Before gcc 12 the attribute replaced the command line's flags, -fwrapv and its like included.
// It still undoes a part of -ffreestanding.
const char *const rk_family_guards[RK_NUM_FAMILIES] = {
	"defined(__OPTIMIZE__) && !defined(__clang__) && __GNUC__ >= 12 && __STDC_HOSTED__",
	"defined(__OPTIMIZE__) && defined(__clang__)",
};

#define OPTIMIZE(flags) "__attribute__((optimize(" flags ")))"

const struct rk_option_set rk_option_sets[RK_NUM_FAMILIES][RK_MAX_OPTION_SETS + 1] = {
	[RK_GCC] =
		{
			{.name = "none"},
			{"unroll-2", .pragma = "GCC unroll 2", .unrolls = 2},
			{"unroll-4", .pragma = "GCC unroll 4", .unrolls = 4},
			{"unroll-8", .pragma = "GCC unroll 8", .unrolls = 8},
			{"align", .attribute = OPTIMIZE("\"align-loops=64\"")},
			{"no-split-paths", .attribute = OPTIMIZE("\"no-split-paths\"")},
			{"scalar,unroll-4", "GCC unroll 4",
			 .attribute = OPTIMIZE("\"no-tree-vectorize\"")},
			{"vectorize,unroll-2", "GCC unroll 2",
			 .attribute = OPTIMIZE("\"vect-cost-model=unlimited\"")},
			{"no-unroll", .pragma = "GCC unroll 1"},
		},
	[RK_CLANG] =
		{
			{.name = "none"},
			{"no-unroll", .pragma = "clang loop unroll(disable)"},
			{"unroll-4", .pragma = "clang loop unroll_count(4)", .unrolls = 4},
			{"scalar", .pragma = "clang loop vectorize(disable) interleave(disable)"},
			{"interleave-1", .pragma = "clang loop interleave_count(1)"},
			{"interleave-4", .pragma = "clang loop interleave_count(4)", .unrolls = 4},
			{"width-8", "clang loop vectorize_width(8)", .reorders = true,
			 .unrolls = 2},
			{"unroll-2", .pragma = "clang loop unroll_count(2)", .unrolls = 2},
			{"unroll-8", .pragma = "clang loop unroll_count(8)", .unrolls = 8},
		},
};

uint32_t rk_option_set_named(enum rk_family family, const char *name)
{
	for (uint32_t i = 0; rk_option_sets[family][i].name; i++)
		if (strcmp(rk_option_sets[family][i].name, name) == 0)
			return i;
	return RK_NONE;
}

// A callee may be inlined, and bring floating-point sums with it.
bool rk_option_set_is_safe(const struct rk_option_set *set, uint32_t traits)
{
	return !set->reorders || !(traits & (RK_TRAIT_FLOATING | RK_TRAIT_CALLS));
}

bool rk_compiler_takes_options(const struct rk_toolchain *compiler)
{
	return compiler->family == RK_CLANG || strtol(compiler->version, NULL, 10) >= 12;
}
