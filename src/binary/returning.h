// Whether calls come back: by what the C and C++ libraries promise, and by the callee's own code.
#pragma once

#include "binary/body.h"
#include "binary/elf.h"
#include "binary/symbols.h"

// Whether a call to the function can come back. It needs no body.
bool rk_function_returns(const struct rk_elf *elf, struct rk_symbols *symbols, uint32_t function);

enum rk_returning {
	RK_RETURNS_ONCE, // unless the program crashes
	RK_MAY_NOT_RETURN,
	RK_CRASHES, // abort and its kind
	RK_RETURNS_TWICE,
};

// [function] an enum rk_returning. It looks through all callees, so every body must be loaded.
uint8_t *rk_find_returning(struct rk_arena *arena, const struct rk_symbols *symbols,
			   struct rk_body *const *bodies);
