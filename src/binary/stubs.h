// What the dynamic relocations tell: the names of linkage stubs, and addresses kept in data.
#pragma once

#include "binary/elf.h"

struct rk_stub {
	const char *name; // "printf@PLT"
	uint64_t address, size;
};

typedef RK_VEC(struct rk_stub) rk_stub_list;

// Also maps each address that the loader fills with another to that one's index in `values`.
rk_stub_list rk_stubs_read(struct rk_arena *arena, const struct rk_elf *elf,
			   struct rk_map *relocated, rk_keys *values);
