// A binary's functions and their names, numbered as BOLT numbers them.
#pragma once

#include "base/error.h"
#include "base/str.h"

#include <stdatomic.h>

struct rk_elf;

struct rk_function {
	const char *name; // the first of its names in the symbol table
	const char *unit; // the file that the table lists a local function under, or ""
	uint64_t address;
	uint64_t exception_table; // the address of its call-site table, or 0
	uint64_t veneer_target;	  // where it goes on, if it is a linker's veneer; else 0
	uint32_t size;
	uint32_t ordinal; // BOLT calls a local function "name/ordinal"; 0 for a global one
	// A .cold part is a function to BOLT, but shares a body with its owner. The parts are laid
	// end to end, and this one starts at `base`.
	uint32_t owner, next_part, base;
	bool is_stub; // in the procedure linkage table, or a veneer
	// Worked out on first use, by any thread.
	atomic_uchar returns;
	atomic_uint key;
};

// One name of a function, or of a place inside one.
struct rk_symbol {
	const char *name;
	uint32_t function, offset;
};

struct rk_symbols {
	RK_VEC(struct rk_function) functions; // by address
	uint64_t *addresses;		      // [function]
	RK_VEC(struct rk_symbol) names;
	struct rk_map by_name;
	// Named data, by address.
	rk_keys data_addresses;
	RK_VEC(const char *) data_names;
	rk_keys islands; // where data inside code starts and ends, by turns, ascending
	// What the loader writes at an address, for position-independent tables of addresses.
	struct rk_map relocated;
	rk_keys relocated_values;
};

// `table` is `elf`, or the separate debug file that holds its symbol table.
RK_CHECKED struct rk_error *rk_symbols_read(struct rk_arena *arena, const struct rk_elf *elf,
					    const struct rk_elf *table, struct rk_symbols *out);

// Adds a function that has no address, and returns its number. A local one has a `unit`, and
// a global one "". The strings must outlive the table.
uint32_t rk_symbols_add(struct rk_arena *arena, struct rk_symbols *symbols, const char *name,
			const char *unit);

// The function that holds `address`, or RK_NONE.
uint32_t rk_symbols_function_at(const struct rk_symbols *symbols, uint64_t address);
// The bytes of data that start at `address` in the midst of code; 0 if an instruction does.
uint64_t rk_symbols_island_at(const struct rk_symbols *symbols, uint64_t address);
// Where a jump to `address` ends up, past any veneers.
uint64_t rk_behind_veneers(const struct rk_symbols *symbols, uint64_t address);
// Resolves "name", "name/N" or "name/file/M" as BOLT does. NULL if there is no such function.
const struct rk_symbol *rk_symbols_find(const struct rk_symbols *symbols, const char *name);
// A library reaches its own exported functions through stubs. Any other function is itself.
uint32_t rk_behind_stub(const struct rk_symbols *symbols, uint32_t function);
// The hash of the function's base name; see name.h.
uint32_t rk_function_key(struct rk_function *function);
// The name under which BOLT knows the function.
const char *rk_function_profile_name(struct rk_arena *arena, const char *name, uint32_t ordinal);
