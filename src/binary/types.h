// What debug information says of a value's type: enough to read the value and to print it.
#pragma once

#include "base/str.h"

#include <elfutils/libdw.h>

enum rk_type_kind {
	RK_TYPE_OTHER, // structures, vectors, and numbers wider than 64 bits
	RK_TYPE_INTEGER,
	RK_TYPE_BOOL,
	RK_TYPE_CHARACTER,
	RK_TYPE_ENUM,
	RK_TYPE_POINTER, // references too
	RK_TYPE_FLOAT,
	RK_NUM_TYPE_KINDS
};

struct rk_enumerator {
	const char *name;
	uint64_t value; // extended to 64 bits as its type's values are
};

struct rk_type {
	const char *name; // as the source spells it, such as "const char *"
	enum rk_type_kind kind;
	uint32_t size; // 1, 2, 4 or 8 bytes, unless the kind is RK_TYPE_OTHER
	bool is_signed;
	RK_VEC(struct rk_enumerator) enumerators;
};

// The types that one thread has read. All zeros is empty.
struct rk_types {
	struct rk_map by_entry;
	RK_VEC(const struct rk_type *) list;
};

// The type of a variable or parameter. Damaged entries give a type of the kind RK_TYPE_OTHER.
const struct rk_type *rk_type_of(struct rk_arena *arena, struct rk_types *types, Dwarf_Die *entry);
