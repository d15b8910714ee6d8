// Where exceptions land, from .eh_frame and .gcc_except_table.
#pragma once

#include "binary/elf.h"
#include "binary/symbols.h"

// Sets each function's `exception_table`.
void rk_exceptions_index(const struct rk_elf *elf, struct rk_symbols *symbols);
// Appends the addresses of the function's landing pads. They may repeat.
void rk_exceptions_pads(struct rk_arena *arena, const struct rk_elf *elf,
			const struct rk_function *function, rk_keys *pads);
