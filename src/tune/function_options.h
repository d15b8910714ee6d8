// The options that a search tries on a whole function, and so on every loop in its code: also those
// that come from macros, headers and inlined calls. Several can be combined. None selects
// instructions or relaxes the language's rules.
#pragma once

#include "tune/options.h"

// The kind of code that an option tends to help.
enum rk_suit {
	RK_SUITS_ANY,
	RK_SUITS_LOOPS,
	RK_SUITS_LONG_LOOPS,
	RK_SUITS_SHORT_LOOPS,
	RK_SUITS_EVEN_ODDS,
	RK_SUITS_LOPSIDED_ODDS,
};

struct rk_function_option {
	const char *name;
	const char *flags; // for gcc's optimize attribute, without -f
	enum rk_suit suits;
	const char *group; // it replaces another option of this group; or NULL
	enum {
		RK_ANY_LEVEL,
		RK_ONLY_AT_O3,
		RK_ONLY_BELOW_O3
	} level;
};

// The first starts the function on a cache line. It is the only one that clang takes.
extern const struct rk_function_option rk_function_options[];
extern const uint32_t rk_num_function_options;

// A combination has a bit for each option.
#define RK_ALIGNED_FUNCTION UINT32_C(1)

uint32_t rk_combination_with(uint32_t combination, uint32_t option);
// Its name lists the options, with commas between them.
const struct rk_option_set *rk_combination_set(struct rk_arena *arena, uint32_t combination);
// False if a name is unknown.
bool rk_combination_named(const char *name, uint32_t *out);
