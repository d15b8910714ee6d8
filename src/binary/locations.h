// Reads a parameter's DW_AT_location, to find where its value is when the function is entered.
#pragma once

#include "arch/entry.h"
#include "binary/types.h"

// Why a parameter has no home.
enum rk_absence {
	RK_PRESENT,
	RK_ABSENT_REMOVED,   // it has no location at the entry: unused, or not passed
	RK_ABSENT_CONSTANT,  // the compiler knows its value
	RK_ABSENT_COMPUTED,  // it is derived from other values, or was not seen to be stored
	RK_ABSENT_AMBIGUOUS, // its place contradicts another parameter's
	RK_NUM_ABSENCES
};

// One for each function.
struct rk_locator {
	const struct rk_entry_rules *rules;
	Dwarf_Die function;
	uint64_t address;
	struct rk_str code;
	bool has_prologue; // it is read on first use
	struct rk_prologue prologue;
};

enum rk_absence rk_locate(struct rk_locator *locator, Dwarf_Die *parameter,
			  const struct rk_type *type, struct rk_home *out);
// Lists the registers that hold all or part of the parameter at entry, as bits by DWARF number.
uint64_t rk_locate_registers(const struct rk_locator *locator, Dwarf_Die *parameter);
